"""Plots: a heat map of the dependency weights, and a bipartite diagram of the chunks."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from causalconcept.socrat.graph import Graph
from causalconcept.socrat.selection import Chunk

# The colour-blind-safe Okabe-Ito palette. Chunks are numbered too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
INCHES_PER_TOKEN = 0.27
_LONGEST_LABEL = 24
_LARGEST_INCHES = 40


def render_plots(graph: Graph, chunks: Sequence[Chunk], formats: Sequence[str]) -> dict[str, bytes]:
    """Render both plots in each of `formats`, and return the files' contents by name."""
    n, m = graph.weights.shape
    grid, lines = _figure(3.2, m, 2.2, n), _figure(6, 0, 1, max(n, m))
    axes = grid.subplots()
    image = heat_map(axes, graph.weights, graph.input, graph.output, signed=True)
    axes.set(xlabel="Output", ylabel="Input")
    grid.colorbar(image, label="Weight, in log-odds", shrink=0.7)
    draw_chunks(axes := lines.subplots(), graph, chunks)
    axes.set_title("Chunks, numbered from the one that loses least", fontsize=10)
    return {
        f"{name}.{suffix}": _to_bytes(figure, suffix)
        for name, figure in (("heatmap", grid), ("chunks", lines))
        for suffix in formats
    }


def heat_map(
    axes: Axes, values: np.ndarray, rows: Sequence[str], columns: Sequence[str], signed: bool
) -> AxesImage:
    """Draw a matrix with token labels, and return the image for a colour bar.

    Args:
        axes: Where to draw.
        values: `[rows, columns]`.
        rows: The row labels.
        columns: The column labels.
        signed: Whether to use a diverging colour map.
    """
    limit = max(float(np.abs(values).max()), 1e-9)
    colours, least = ("RdBu", -limit) if signed else ("Blues", 0)
    image = axes.imshow(values, cmap=colours, vmin=least, vmax=limit, interpolation="none")
    axes.set_yticks(range(len(rows)), list(map(_label, rows)), parse_math=False)
    axes.set_xticks(range(len(columns)), list(map(_label, columns)), parse_math=False)
    if max(map(len, columns)) > 2:
        for label in axes.get_xticklabels():
            label.set(rotation=55, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0)
    return image


def draw_chunks(axes: Axes, graph: Graph, chunks: Sequence[Chunk] | None) -> None:
    """Draw the bipartite graph, with the input on the left and the output on the right.

    Args:
        axes: Where to draw.
        graph: The dependency graph.
        chunks: The chunks whose positive edges to draw, or None for all positive edges.
    """
    n, m = graph.weights.shape
    left, right = ((np.arange(size) + 0.5) / size for size in (n, m))
    strength = graph.weights.clip(0) / max(graph.weights.max(), 1e-9)
    whole = [Chunk(list(range(n)), list(range(m)), 0, 0)]
    for rank, chunk in enumerate(chunks or whole):
        colour = COLOURS[rank % len(COLOURS)] if chunks else "0.25"
        edges = [(i, j) for i in chunk.input for j in chunk.output if strength[i, j] > 0]
        segments = [[(0, left[i]), (1, right[j])] for i, j in edges]
        widths = [4 * strength[edge] for edge in edges]
        axes.add_collection(LineCollection(segments, colors=colour, linewidths=widths, alpha=0.8))
        sides = ((0, left, chunk.input, graph.input), (1, right, chunk.output, graph.output))
        for side, heights, indices, words in sides:
            for index in indices:
                point = (side, heights[index])
                axes.plot(*point, "o", color=colour, markersize=13 if chunks else 6, clip_on=False)
                if chunks:
                    axes.text(*point, str(rank + 1), color="w", size=8, ha="center", va="center")
                axes.annotate(
                    _label(words[index]),
                    point,
                    (11 if side else -11, 0),
                    textcoords="offset points",
                    ha="left" if side else "right",
                    va="center",
                    parse_math=False,
                )
    axes.set(xlim=(-0.02, 1.02), ylim=(1, 0))
    axes.axis("off")


def _figure(width: float, columns: int, height: float, rows: int) -> Figure:
    inches = (width + INCHES_PER_TOKEN * columns, height + INCHES_PER_TOKEN * rows)
    return Figure(
        (min(inches[0], _LARGEST_INCHES), min(inches[1], _LARGEST_INCHES)), layout="compressed"
    )


def _label(word: str) -> str:
    """Truncate a token, and replace its control characters, which SVG cannot hold."""
    shown = "".join(
        character if character.isprintable() or character == "\u200d" else "\ufffd"
        for character in word
    )
    return shown if len(shown) <= _LONGEST_LABEL else shown[: _LONGEST_LABEL - 1] + "…"


def _to_bytes(figure: Figure, suffix: str) -> bytes:
    file = io.BytesIO()
    # Keeping SVG text as text uses the viewer's fonts, which cover more scripts than matplotlib's.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "causalconcept"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = {"Date": None} if suffix == "svg" else {}
        figure.savefig(file, format=suffix, dpi=110, bbox_inches="tight", metadata=metadata)
    return file.getvalue()
