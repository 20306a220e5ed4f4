"""The layer plot and the concept-count plot."""

import math
import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from workflow.report.measures import COHERENCE, EFFECTS
from workflow.report.results import Results, Run
from workflow.report.table import MEASURES

# Told apart by shape as well as by colours that are safe for the colour-blind.
OURS = {"color": "#0072B2", "marker": "o"}
PAPER = {"color": "#D55E00", "marker": "D", "markerfacecolor": "none", "linestyle": "none"}
_COHERENCE_TITLES = ("PMI (c_uci)", "Normalised PMI (c_npmi)", "c_v", "word2vec similarity")


def layers(results: Results) -> Figure:
    return _sweep(results, "layers", "layer", "Layer")


def concept_count(results: Results) -> Figure:
    return _sweep(results, "concept_count", "n_concepts", "Number of concepts")


def _sweep(results: Results, experiment: str, varied: str, label: str) -> Figure:
    runs = results.runs(experiment)
    figure = Figure((11, 5.4), layout="constrained")
    titles = {name: MEASURES[name][0] for name in ("concepts_left", *EFFECTS)}
    titles |= dict(zip(COHERENCE, _COHERENCE_TITLES, strict=True))
    for axes, (measure, title) in zip(figure.subplots(2, 4).flat, titles.items(), strict=True):
        ours = [None if "failed" in run else run.get(measure) for run in runs]
        papers = [_paper(results, experiment, run, measure) for run in runs]
        for values, style in ((ours, OURS), (papers, PAPER)):
            points = [math.nan if value is None else value for value in values]
            axes.add_line(Line2D(range(len(runs)), points, clip_on=False, **style))  # type: ignore[arg-type]
        axes.autoscale_view()
        axes.set_xticks(range(len(runs)), [str(run[varied]) for run in runs])
        axes.set(title=title, xlabel=label, xlim=(-0.4, len(runs) - 0.6))
        _style(axes, measure)
        _mark_failures(axes, runs, explain=measure == "concepts_left")
    figure.legend(
        axes.lines[:2], ["This run", "The paper"], loc="outside upper right", ncols=2, frameon=False
    )
    return figure


def _paper(results: Results, experiment: str, run: Run, measure: str) -> float | None:
    """The paper gives numbers only for its middle layers' ACE and for the setting of Table 1."""
    if run["n_concepts"] != 10:
        return None
    if run["layer"] == results.settings["models"]["bert"]["layer"]:
        return results.paper(1, measure, dataset=run["dataset"], model="bert", method=run["method"])
    return results.paper(experiment, measure, layer=run["layer"])


def _style(axes: Axes, measure: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")
    axes.ticklabel_format(axis="y", useOffset=False)
    if measure in MEASURES:
        axes.set_ylim(0, 1.05 if measure == "racc" else 1.08 * axes.get_ylim()[1])
    if measure in ("racc", "delta_acc"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if measure == "concepts_left":
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _mark_failures(axes: Axes, runs: list[Run], explain: bool) -> None:
    for place, run in enumerate(runs):
        if "failed" in run:
            text = textwrap.fill(f"failed: {run['failed']}", 34) if explain else "failed"
            axes.text(
                place,
                0.03,
                text,
                transform=axes.get_xaxis_transform(),
                rotation=90,
                ha="center",
                fontsize=8,
            )
