"""A table as any format gives it, and its cells as text."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    """A row may be shorter than the header."""

    header: list[str]
    rows: list[list[Any]]

    def column(self, index: int, limit: int | None = None) -> list[Any]:
        return [row[index] if index < len(row) else None for row in self.rows[:limit]]


def is_missing(cell: Any) -> bool:
    """None, NaN and pandas' NA. The texts "NA" and "null" are not."""
    return (
        cell is None
        or type(cell).__name__ == "NAType"
        or (isinstance(cell, float) and cell != cell)
    )


def as_text(cell: Any) -> str:
    """The same text whichever format held it."""
    if is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return str(cell).replace("\r\n", "\n").replace("\r", "\n").strip()


def column_key(name: Any) -> str:
    """Letter case, spaces, hyphens and underscores do not tell two headings apart."""
    return " ".join(as_text(name).casefold().replace("_", " ").replace("-", " ").split())
