"""The paper's figures, and their files."""

import textwrap
from pathlib import Path

from matplotlib.figure import Figure

from causalconcept.writing.files import atomic
from workflow.report import galleries, sweeps
from workflow.report.captions import figure_captions
from workflow.report.results import Results

DOTS_PER_INCH = 130
CAPTION_CHARACTERS_PER_INCH = 14


def write_figures(results: Results, folder: Path) -> None:
    captions = figure_captions(results)
    for draw in (
        sweeps.layers,
        sweeps.concept_count,
        galleries.wordclouds,
        galleries.wordclouds_layers,
        galleries.patches,
    ):
        save_figure(draw(results), captions[draw.__name__], folder, draw.__name__)


def save_figure(figure: Figure, caption: str, folder: Path, name: str) -> None:
    width = int(CAPTION_CHARACTERS_PER_INCH * figure.get_figwidth())
    figure.text(0.01, -0.01, textwrap.fill(caption, width), va="top", fontsize=9, parse_math=False)
    # Without its date, the same records give the same PDF.
    for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        with atomic(folder / "figures" / f"{name}.{suffix}") as draft:
            figure.savefig(draft, dpi=DOTS_PER_INCH, bbox_inches="tight", metadata=metadata)
