"""SOCRAT's figures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from causalconcept.socrat.graph import Graph
from causalconcept.socrat.plots import COLOURS, draw_chunks, heat_map
from causalconcept.socrat.selection import Chunk
from workflow.report.figure import CaptionedFigure
from workflow.socrat.alignment_tables import perturbations
from workflow.socrat.case_tables import worked
from workflow.socrat.results import BASELINES, SocratResults

_DASHES = dict(zip(BASELINES, ("--", ":", "-."), strict=True))
_SIDE_BY_SIDE = (
    "Rows are input tokens. SOCRAT's weights are in log-odds, blue where the output token needs "
    "the input token. Chunks are numbered from the one that loses least."
)


def socrat_curves(results: SocratResults) -> CaptionedFigure:
    caption = (
        "Letters to phonemes by the number of perturbations. Bands are 95% intervals over "
        f"held-out words and {results.socrat.repetitions} repetitions."
    )
    return CaptionedFigure(results.about(caption, "nettalk"), lambda: _curves(results))


def socrat_word(results: SocratResults) -> CaptionedFigure:
    caption = (
        "One word's positive weights before selection, and its chunks with few parts and with "
        "many. The phonemes are written in NETtalk's symbols."
    )
    return CaptionedFigure(
        results.about(caption, "nettalk"), lambda: _word(worked(results, "word"))
    )


def socrat_translation(results: SocratResults) -> CaptionedFigure:
    return _examples(results, "translation", "Two translators.", "tatoeba")


def socrat_dialogue(results: SocratResults) -> CaptionedFigure:
    return _examples(results, "dialogue", "A weak dialogue model.", "dailydialog")


def socrat_register(results: SocratResults) -> CaptionedFigure:
    subject = "The translators with and without the planted bias."
    return _examples(results, "bias", subject, "tatoeba")


def _examples(results: SocratResults, kind: str, subject: str, data: str) -> CaptionedFigure:
    caption = results.about(f"{subject} {_SIDE_BY_SIDE}", data)
    return CaptionedFigure(caption, lambda: _beside_attention(worked(results, kind)))


def _curves(results: SocratResults) -> Figure:
    if not (rows := results.spelling):
        return Figure((10, 0.2))
    figure = Figure((10, 3.4), layout="constrained")
    titles = {"aer": "Alignment error rate (low is good)", "edge_f1": "Edge F1"}
    for axes, (measure, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for index, method in enumerate(rows.where(measure=measure).groups("method")):
            label, points = results.method(method), method.groups("experiment")
            if dashes := _DASHES.get(method.key("method")):
                axes.axhline(method.value(measure), color="0.3", ls=dashes, label=label)
                continue
            counts, value, low, high = np.array(
                sorted([perturbations(at), *map(at.key, ("value", "low", "high"))] for at in points)
            ).T
            axes.plot(counts, value, color=COLOURS[index], marker="os"[index], label=label)
            axes.fill_between(counts, low, high, color=COLOURS[index], alpha=0.2, lw=0)
        axes.set(title=title, xlabel="Perturbations", xticks=results.socrat.counts, ylim=(0, 1))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _word(examples: list[tuple[str, dict[str, Any]]]) -> Figure:
    shown = [example for _, example in examples if "failed" not in example]
    figure = Figure((9, 0.2 + 3 * len(shown)), layout="constrained")
    for row, example in enumerate(shown):
        for column, cut in enumerate([None, *example["selections"]]):
            axes = figure.add_subplot(len(shown), 3, 3 * row + column + 1)
            draw_chunks(axes, _graph(example), cut and _chunks(cut))
            axes.set_xlim(-0.35, 1.35)
            axes.set_title(f"{len(cut['chunks'])} parts" if cut else "Before selection", size=11)
    return figure


def _beside_attention(examples: list[tuple[str, dict[str, Any]]]) -> Figure:
    shown = [(model, example) for model, example in examples if "failed" not in example]
    figure = Figure((12, 0.2 + 3.4 * len(shown)), layout="constrained")
    for row, (model, example) in enumerate(shown):
        graph = _graph(example)
        weights, attention, chunks = (
            figure.add_subplot(len(shown), 3, 3 * row + column) for column in (1, 2, 3)
        )
        for axes, values in ((weights, graph.weights), (attention, np.array(example["attention"]))):
            image = heat_map(axes, values, graph.input, graph.output, signed=axes is weights)
            figure.colorbar(image, shrink=0.7)
        draw_chunks(chunks, graph, _chunks(example["selections"][0]))
        for axes, title in (
            (weights, f"{model}: SOCRAT"),
            (attention, "Attention"),
            (chunks, "Chunks"),
        ):
            axes.set_title(title, size=11, parse_math=False)
    return figure


def _graph(example: dict[str, Any]) -> Graph:
    return Graph(
        example["input"],
        example["output"],
        np.array(example["weights"]),
        np.array(example["uncertainty"]),
    )


def _chunks(selection: dict[str, Any]) -> list[Chunk]:
    return [Chunk(**chunk) for chunk in selection["chunks"]]
