"""A figure with its caption, which is drawn into it and repeated on the page."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from causalconcept.writing.files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 130
CAPTION_CHARACTERS_PER_INCH = 14


@dataclass(frozen=True)
class CaptionedFigure:
    caption: str
    draw: Callable[[], "Figure"]

    def save(self, files: list[Path]) -> None:
        figure = self.draw()
        caption = textwrap.fill(
            self.caption, int(CAPTION_CHARACTERS_PER_INCH * figure.get_figwidth())
        )
        figure.text(0.01, -0.01, caption, va="top", fontsize=9, parse_math=False)
        for file in files:
            # Without its date, the same records give the same PDF.
            metadata = {"CreationDate": None} if file.suffix == ".pdf" else {}
            with atomic(file) as draft:
                figure.savefig(draft, dpi=DOTS_PER_INCH, bbox_inches="tight", metadata=metadata)
