"""SOCRAT's result, and its output files."""

import base64
import json
import os
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from causalconcept.errors import printable
from causalconcept.socrat.graph import Graph
from causalconcept.socrat.perturbations import Spread
from causalconcept.socrat.selection import Selection
from causalconcept.writing.results import write_together

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class SequenceExplanation:
    """One explained output of a black box, as `explain` returns it.

    Attributes:
        text: The input.
        prefix: The prompt that was put before it.
        output_text: The black box's answer.
        graph: How much each output token depends on each input token.
        selection: The graph's chunks.
        spread: How many perturbations there were, and how far they lie from the text.
        queries: How many texts were sent to the black box.
        repeatable: Whether it gave the same answer to the text twice.
    """

    text: str
    prefix: str
    output_text: str
    graph: Graph
    selection: Selection
    spread: Spread
    queries: int
    repeatable: bool

    def as_json(self) -> dict[str, Any]:
        """Return the content of explanation.json as a dict."""
        selection, graph = asdict(self.selection), self.graph
        return {
            "format": FORMAT,
            "prefix": self.prefix,
            "text": self.text,
            "output_text": self.output_text,
            "input": graph.input,
            "output": graph.output,
            "weights": graph.weights.tolist(),
            "uncertainty": graph.uncertainty.tolist(),
            "chunks": selection.pop("chunks"),
            "selection": selection,
            "perturbations": asdict(self.spread),
            "queries": self.queries,
            "repeatable": self.repeatable,
        }

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write explanation.json, and the plots heatmap and chunks as PNG and SVG.

        Args:
            folder: Where to write. It is created if it does not exist.
        """
        text = json.dumps(self.as_json(), ensure_ascii=False) + "\n"
        # A lone surrogate from a black box becomes JSON's own escape for it.
        files = self._plots("png", "svg") | {
            "explanation.json": text.encode(errors="backslashreplace")
        }
        write_together(Path(folder), {name: [content] for name, content in files.items()})

    def __repr__(self) -> str:
        graph, spread = self.graph, self.spread
        lines = [f"Output: {self.output_text}"]
        for rank, chunk in enumerate(self.selection.chunks, 1):
            source = " ".join(graph.input[index] for index in chunk.input)
            target = " ".join(graph.output[index] for index in chunk.output)
            i, j = max(product(chunk.input, chunk.output), key=graph.weights.__getitem__)
            edge = f"{graph.input[i]} -> {graph.output[j]}, {graph.weights[i, j]:.1f}"
            lines.append(
                f"{rank:2}. {source} -> {target}  (heaviest: {edge}; loses {chunk.lost:.1f})"
            )
        lines.append(
            f"{spread.distinct} distinct perturbations of {spread.asked} asked for changed "
            f"{spread.mean_distance:.0%} of the tokens on average. The partition's gap is "
            f"{self.selection.gap:.1%}."
        )
        if spread.never_changed:
            words = " ".join(graph.input[index] for index in spread.never_changed)
            lines.append(f"Never changed, so their weights say nothing: {words}")
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        return "".join(
            f'<img alt="{name}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
            for name, svg in self._plots("svg").items()
        )

    def _plots(self, *formats: str) -> dict[str, bytes]:
        from causalconcept.socrat.plots import render_plots

        return render_plots(self.graph, self.selection.chunks, formats)
