"""A table as any format gives it, and its cells as text."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

TOP_ROWS = 200  # from which a table's layout is judged
# How R, pandas, Excel and people write that a label or a number is missing.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-"})


class Line(NamedTuple):
    """A row of a delimited file or a sheet, before its header is known."""

    number: int  # where it starts in the file, from 1
    cells: list[Any]


@dataclass(frozen=True)
class Table:
    """Named columns. A row may be shorter than the header."""

    header: list[str]
    rows: list[list[Any]]
    has_header: bool = True  # if not, the columns are called 1, 2 and so on
    header_line: int = 1
    encoding: str | None = None  # in words, for the console

    def column(self, index: int, limit: int | None = None) -> list[Any]:
        return [row[index] if index < len(row) else None for row in self.rows[:limit]]


def is_missing(cell: Any) -> bool:
    """Whether it is None, NaN or pandas' NA. The texts "NA" and "null" are not missing."""
    return (
        cell is None
        or type(cell).__name__ == "NAType"
        or (isinstance(cell, float) and cell != cell)
    )


def as_text(cell: Any) -> str:
    """Return a cell as the same text, whichever format held it."""
    if is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return str(cell).replace("\r\n", "\n").replace("\r", "\n").strip()


def column_key(name: Any) -> str:
    """Return a name without what does not tell two apart: case, spaces, hyphens, underscores."""
    return " ".join(re.sub("[_\ufeff-]", " ", as_text(name).casefold()).split())


def pattern(cell: str) -> str:
    """Make all digits alike, so that ids, dates and ratings repeat down a column as labels do."""
    return re.sub(r"\d", "0", cell)
