"""The user's options for reading a data source."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The commands' data options, under the same names. Any that is None is detected.

    Attributes:
        text_column: The texts' column, by name or by number from 1.
        pair_column: The column of each pair's second text.
        label_column: The labels' column.
        subset: A data set's configuration.
        split: A data set's split, or the key of a list in a JSON file.
        encoding: A text file's encoding.
        delimiter: The cell separator; empty for one column.
        header_row: The header's line number from 1, or 0 if there is none.
        no_labels: Whether to skip guessing a label column.
        sheet: The workbook sheets to read.
        multiline: Whether a quoted cell may span lines.
    """

    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    subset: str | None = None
    split: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    no_labels: bool = False
    sheet: Sequence[str] | None = None
    multiline: bool | None = None
