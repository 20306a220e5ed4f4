"""The layer plot and the concept-count plot."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from workflow.evaluation.measures import MEASURES
from workflow.paper.experiments import CONTROL
from workflow.paper.results import PaperResults
from workflow.report.figure import CaptionedFigure
from workflow.report.measures import Measures

# Told apart by shape as well as by colours that are safe for the colour-blind.
OURS = {"color": "#0072B2", "marker": "o"}
PAPER = {"color": "#D55E00", "marker": "D", "markerfacecolor": "none", "linestyle": "none"}
_CONTROL = {"color": "#777777", "marker": "s", "linestyle": "--", "markersize": 4}
_LINES = (("Random, variance-matched", CONTROL, _CONTROL), ("CausalConcept", "causalconcept", OURS))
_ENDS = ("value", "low", "high")
_EFFECTS = ("concepts_left", "racc", "ace", "delta_acc")
_COHERENCE = {
    "c_uci": "PMI (c_uci)",
    "c_npmi": "Normalised PMI (c_npmi)",
    "c_v": "c_v",
    "c_w2v": "word2vec similarity",
}


def layers(results: PaperResults) -> CaptionedFigure:
    budget, last = results.config.layer_budget, results.config.last_layer
    length = f"{budget.steps:,} steps" if budget.steps else f"{budget.epochs:g} epochs"
    warmup = f" after a warm-up of {budget.warmup_steps:,}" if budget.warmup_steps else ""
    rows = f"{budget.fit_rows:,}" if budget.fit_rows else "all"
    caption = (
        f"CausalConcept by layer, for {results.layer_classifier}. Layer {last} is the pooled "
        f"vector and the others are tokens. Every layer gets {length} of {budget.batch_size} "
        f"texts{warmup}, on {rows} training rows, and is measured on "
        f"{budget.test_rows or 'all'} test rows; layer {last} is fitted anew on that budget."
    )
    caption = _caption(results, caption, "The paper gives its middle layers' ACE only roughly.")
    return CaptionedFigure(caption, lambda: _sweep(results, "layers", "layer", "Layer"))


def concept_count(results: PaperResults) -> CaptionedFigure:
    caption = _caption(
        results,
        f"CausalConcept by number of concepts, for {results.topic_bert}.",
        "The paper reports the largest effect at 5 concepts, and a failure to learn at 50 and 100.",
    )
    axis = ("n_concepts", "Number of concepts")
    return CaptionedFigure(caption, lambda: _sweep(results, "concept_count", *axis))


def _caption(results: PaperResults, text: str, on_the_paper: str) -> str:
    is_papers = results.paper.all(1, "ace", dataset=results.config.topic_data, model="bert")
    over_seeds = (
        "A point with a bar is not one seed's, but a mean over seeds, with its 95% interval. "
    )
    return results.caption(
        f"{text} The lower row is the mean coherence of the keywords of up to "
        f"{results.config.explanations.concepts} concepts. {over_seeds * bool(results.others)}"
        f"{on_the_paper if is_papers else ''}"
    )


def _sweep(results: PaperResults, experiment: str, varied: str, label: str) -> Figure:
    runs = list(results.measures.where(experiment=experiment, exported=True).groups(varied))
    figure = Figure((11, 5.4), layout="constrained")
    titles = {name: MEASURES[name].title for name in _EFFECTS} | _COHERENCE
    lines: dict[str, Line2D] = {}
    for axes, (measure, title) in zip(figure.subplots(2, 4).flat, titles.items(), strict=True):
        pooled = results.consulted.where(experiment=experiment, measure=measure, seed=None)
        for name, method, style in _LINES:
            means = [pooled.where(method=method, **{varied: run.key(varied)}) for run in runs]
            if all(means):
                value, low, high = (np.array([mean.key(end) for mean in means]) for end in _ENDS)
                axes.vlines(range(len(runs)), low, high, color=style["color"], linewidth=1)
                lines[name] = _line(axes, list(value), style)
            elif method == "causalconcept":
                lines[name] = _line(axes, [run.value(measure) for run in runs], style)
        if any(papers := [_paper(results, experiment, run, measure) for run in runs]):
            lines["The paper (BERT)"] = _line(axes, papers, PAPER)
        axes.autoscale_view()
        axes.set_xticks(range(len(runs)), [str(run.key(varied)) for run in runs])
        axes.set(title=title, xlabel=label, xlim=(-0.4, len(runs) - 0.6))
        _style(axes, measure)
        _mark_failures(axes, runs, explain=measure == "concepts_left")
    figure.legend(lines.values(), lines, loc="outside upper right", ncols=3, frameon=False)
    return figure


def _line(axes: Axes, values: Sequence[float | None], style: dict[str, Any]) -> Line2D:
    points = [math.nan if value is None else value for value in values]
    return axes.add_line(Line2D(range(len(points)), points, clip_on=False, **style))


def _paper(results: PaperResults, experiment: str, run: Measures, measure: str) -> float | None:
    """The paper gives numbers only for its middle layers' ACE and for the setting of Table 1."""
    if run.key("n_concepts") != 10:
        return None
    key = {name: run.key(name) for name in ("dataset", "method")} | {"model": "bert"}
    if experiment != "layers" or run.key("layer") == results.config.last_layer:
        return results.paper.first(1, measure, **key)
    return results.paper.first(experiment, measure, **key, layer=run.key("layer"))


def _style(axes: Axes, measure: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")
    axes.ticklabel_format(axis="y", useOffset=False)
    if measure in _EFFECTS:
        axes.set_ylim(0, 1.05 if measure == "racc" else 1.08 * axes.get_ylim()[1])
    if measure in ("racc", "delta_acc"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if measure == "concepts_left":
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _mark_failures(axes: Axes, runs: list[Measures], explain: bool) -> None:
    for place, run in enumerate(runs):
        if reasons := run.notes("failed"):
            text = textwrap.fill(f"failed: {reasons[0]}", 34) if explain else "failed"
            axes.text(
                place,
                0.03,
                text,
                transform=axes.get_xaxis_transform(),
                rotation=90,
                ha="center",
                fontsize=8,
            )
