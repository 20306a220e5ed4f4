"""One figure of all the methods: what their decoders claim, beside what is so."""

from matplotlib.figure import Figure

from workflow.experiments.evidence import CONTROLS
from workflow.report.evidence_results import Evidence, estimate
from workflow.report.picture import Picture
from workflow.report.truth_tables import by_mean_f1

_PANELS = {
    "ace": "ACE, in the decoder",
    "erased_effect": "Erased effect, in the model",
    "largest_cosine": "Largest cosine (low is distinct)",
    "f1": "F1 of causal factors found",
}


def overview(evidence: Evidence) -> Picture:
    caption = evidence.caption(
        "The methods in order of their mean F1, on the right. The other panels are means "
        "over the cells of Table 1; a method that failed in a cell has no point there. Lines "
        "are 95% intervals, and open grey points are controls."
    )
    return Picture(caption, lambda: _draw(evidence))


def _draw(evidence: Evidence) -> Figure:
    methods = by_mean_f1(evidence)
    figure = Figure((11, 0.9 + 0.28 * len(methods)), layout="constrained")
    grid = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, (measure, title) in zip(grid, _PANELS.items(), strict=True):
        for place, (method, measures) in enumerate(methods):
            if interval := (number := estimate(measures, measure)).interval:
                colour, face = ("0.4", "white") if method in CONTROLS else ("#0072B2", "#0072B2")
                axes.plot(interval, [place, place], color=colour)
                axes.plot(number.value, place, "o", color=colour, mfc=face, clip_on=False)
        axes.set_title(title, fontsize=10)
        axes.set_xlim(0, 1 if measure in ("f1", "largest_cosine") else None)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.92")
    grid[0].set_yticks(
        range(len(methods)), [evidence.config.method_label(method) for method, _ in methods]
    )
    grid[0].set_ylim(len(methods) - 0.5, -0.5)
    return figure
