"""The figure that opens the page: each claim's interval beside the paper's value."""

from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from workflow.paper.claims_table import judged
from workflow.paper.findings import Finding
from workflow.paper.results import EvidenceResults
from workflow.paper.sweeps import OURS, PAPER
from workflow.paper.verdicts import count_verdicts
from workflow.report.figure import CaptionedFigure

# The x of the columns of text, where the intervals span −1 to 1.
_CLAIM, _OURS, _PAPERS, _END = -4.75, 1.2, 2.95, 3.4


def claims_figure(evidence: EvidenceResults) -> CaptionedFigure:
    claims = judged(evidence)
    caption = (
        f"{count_verdicts([verdict for _, verdict, _ in claims])} A claim holds if its 95% "
        "interval lies to the right of the line, which is its threshold, and our figure is at "
        "least half the paper's. Each row has its own scale."
    )
    return CaptionedFigure(evidence.caption(caption), lambda: _draw(claims))


def _draw(claims: list[tuple[Finding, str, str]]) -> Figure:
    groups = [(name, [*own]) for name, own in groupby(claims, lambda claim: claim[1])]
    height = len(claims) + 1.4 * len(groups) + 1
    figure = Figure((11, 0.215 * height), layout="constrained")
    axes, y = figure.subplots(), 0.0
    axes.set(xlim=(_CLAIM, _END), ylim=(height - 0.3, -0.7))
    axes.set_axis_off()
    axes.text(_OURS, y, "This run [95% interval]", va="center", fontsize=9, color="0.3")
    axes.text(_PAPERS, y, "Paper", va="center", fontsize=9, color="0.3")
    for verdict, own in groups:
        y += 1.4
        axes.text(_CLAIM, y, verdict.capitalize(), va="center", fontsize=10, weight="bold")
        axes.plot([0, 0], [y + 0.5, y + len(own) + 0.5], color="0.35", linewidth=1)
        for index, (found, _, _) in enumerate(own):
            y += 1
            if not index % 2:
                axes.axhspan(y - 0.5, y + 0.5, color="0.95", linewidth=0, zorder=0)
            _draw_row(axes, y, found)
    marks = [Line2D([], [], **style) for style in (OURS, PAPER)]  # type: ignore[arg-type]
    place = {"bbox_to_anchor": (0, 0), "bbox_transform": axes.transData}
    axes.legend(
        marks, ["This run", "The paper"], loc="center", ncols=2, frameon=False, fontsize=9, **place
    )
    return figure


def _draw_row(axes: Axes, y: float, found: Finding) -> None:
    papers, ours = [] if found.paper is None else [found.paper], found.ours or []
    scale = max([1e-9, *(abs(value - found.threshold) for value in (*ours, *papers))])
    texts = {_CLAIM + 0.08: found.claim.text, _OURS: "not measured"}
    if ours:
        value, low, high = ((each - found.threshold) / scale for each in ours)
        axes.plot([low, high], [y, y], color=OURS["color"], linewidth=2)
        axes.plot(value, y, markersize=5, **OURS)  # type: ignore[arg-type]
        texts[_OURS] = f"{ours[0]:+z.3f} [{ours[1]:+z.3f}, {ours[2]:+z.3f}]"
    for paper in papers:
        axes.plot((paper - found.threshold) / scale, y, markersize=6, **PAPER)  # type: ignore[arg-type]
        texts[_PAPERS] = f"{paper:+z.3f}"
    for x, text in texts.items():
        axes.text(x, y, text.replace("-0.", "−0."), va="center", fontsize=9)
