"""Grids of pictures: word clouds and shape patches."""

import base64
import io
import textwrap
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from wordcloud import WordCloud

from workflow.paper.results import PaperResults, by_effect
from workflow.report.figure import CaptionedFigure
from workflow.report.results import RunResult

CLOUDS_SHOWN = 5
# The canvas is black, which would make a patch with little in it look like a failed drawing.
CANVAS_GREY = 130


def wordclouds(results: PaperResults) -> CaptionedFigure:
    runs = results.runs("main", dataset=results.config.topic_data, model="bert")
    caption = results.caption(
        f"Keywords of each method's {CLOUDS_SHOWN} strongest concepts, for {results.topic_bert}, "
        "from LRP-based relevance."
    )
    return CaptionedFigure(
        caption, lambda: _clouds({results.name("method", run["method"]): run for run in runs})
    )


def wordclouds_layers(results: PaperResults) -> CaptionedFigure:
    runs = {f"Layer {run['layer']}": run for run in results.runs("layers")}
    caption = results.caption(
        f"Keywords of CausalConcept's {CLOUDS_SHOWN} strongest concepts at each layer, for "
        f"{results.layer_classifier}: from token scores, and at layer "
        f"{results.config.last_layer} from LRP-based relevance."
    )
    return CaptionedFigure(caption, lambda: _clouds(runs))


def patches(results: PaperResults) -> CaptionedFigure:
    caption = results.caption(
        "Each method's strongest concepts. In each of the training images that show a concept "
        "most, this is the shape with most Grad-CAM heat. It is dimmed where the concept is much "
        "stronger on the empty canvas, which is shown in grey. The labels depend only on the "
        "disc, plus, upward triangle, frame and cross."
    )
    return CaptionedFigure(caption, lambda: _patches(results))


def _clouds(runs: dict[str, RunResult]) -> Figure:
    figure = Figure((11, 1.45 * len(runs)), layout="constrained")
    grid = figure.subplots(len(runs), CLOUDS_SHOWN, squeeze=False)
    for row, (label, run) in zip(grid, runs.items(), strict=True):
        _start_strip(row, run)
        row[0].set_ylabel(label)
        shown = [(concept, ice) for concept, ice in by_effect(run) if run["keywords"].get(concept)]
        for axes, (concept, ice) in zip(row, shown, strict=False):
            cloud = WordCloud(
                width=320,
                height=170,
                background_color="white",
                color_func=lambda *_, **__: "#123a5c",
                prefer_horizontal=1,
                max_font_size=52,
                min_font_size=10,
                random_state=0,
            )
            axes.imshow(cloud.generate_from_frequencies(run["keywords"][concept]).to_array())
            axes.set_title(f"Concept {concept}, ICE {ice:.3f}", fontsize=9, color="0.3")
    return figure


def _patches(results: PaperResults) -> Figure:
    runs = results.runs("shapes")
    depth = min((len(run["patches"]) for run in runs if run.get("patches")), default=1)
    figure = Figure((max(11, 2 * len(runs)), 0.6 + 0.52 * depth), layout="constrained")
    for column, run in zip(figure.subplots(depth, len(runs), squeeze=False).T, runs, strict=True):
        _start_strip(column, run)
        title = (
            f"{results.name('dataset', run['dataset'])}\n{results.name('method', run['method'])}"
        )
        column[0].set_title(title, fontsize=10)
        shown = [(concept, ice) for concept, ice in by_effect(run) if concept in run["patches"]]
        for axes, (concept, ice) in zip(column, shown, strict=False):
            _show_patches(axes, run["patches"][concept])
            axes.set_xlabel(
                f"Concept {concept}, ICE {ice:.3f}", fontsize=8, color="0.3", labelpad=1
            )
    return figure


def _show_patches(axes: Axes, png: str) -> None:
    strip = np.array(Image.open(io.BytesIO(base64.b64decode(png))))
    # A shape's edge is a blend with the canvas, so it takes its share of the grey.
    strip += (CANVAS_GREY * (1 - strip.max(2, keepdims=True) / 255)).astype(np.uint8)
    axes.imshow(strip, interpolation="nearest")


def _start_strip(strip: Iterable[Axes], run: RunResult) -> None:
    """Clear a run's row or column, and say there if the run failed."""
    for index, axes in enumerate(strip):
        axes.set(xticks=[], yticks=[], frame_on=False)
        if index == 0 and "failed" in run:
            reason = textwrap.fill(f"failed: {run['failed']}", 26)
            axes.text(0.5, 0.5, reason, ha="center", va="center", fontsize=9)
