"""What the user said about a data source."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The commands' data options, by the same names. What is None is detected."""

    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    subset: str | None = None
    split: str | None = None
    encoding: str | None = None
    delimiter: str | None = None  # empty for one column
    header_row: int | None = None  # its line from 1, or 0 if there is none
    no_labels: bool = False
    sheet: Sequence[str] | None = None
    multiline: bool | None = None  # whether a quoted cell may span lines
