"""The table that every reader returns, and helpers for classifying its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from causalconcept.errors import InputError

TOP_ROWS = 200  # how many rows are sampled to detect a table's layout
PROSE_WORDS = 3
# The markers for a missing value that R, pandas, Excel and people use.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-"})
NUMBER = re.compile(r"[-+]?\d[\d.,:/ TZeE+%-]*")  # or a date
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces; a word is about this long.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{4}|[\u3041-\u9fff]{2}")
_WORD = re.compile(r"[^\W\d_]\S*")
# A fast path: three ASCII words at the start.
_PLAIN_PROSE = re.compile(r"(?:[A-Za-z]\S{0,40} ){2}[A-Za-z]")


class Line(NamedTuple):
    """A row of a delimited file or a sheet, before its header is known."""

    number: int  # where it starts in the file, from 1
    cells: list[str]


@dataclass(frozen=True)
class RawTable:
    """Named columns. A row may be shorter than the header."""

    header: list[str]
    rows: list[list[Any]]
    has_header: bool = True  # if not, the columns are called 1, 2 and so on
    line_numbers: Sequence[int] = ()  # of the rows, in a delimited file
    encoding: str | None = None  # a description, for the console
    notes: tuple[str, ...] = ()  # what was chosen and skipped, for the console

    def column(self, index: int, limit: int | None = None) -> list[Any]:
        return [row[index] if index < len(row) else None for row in self.rows[:limit]]


def concatenate(tables: Mapping[str, RawTable]) -> RawTable:
    """Concatenate tables with the same columns. The keys are their names for error messages."""
    (name, first), *others = tables.items()
    for other, table in others:
        if list(map(column_key, table.header)) != list(map(column_key, first.header)):
            raise InputError(f"{name} and {other} have different columns; give them one header.")
    notes = dict.fromkeys(note for table in tables.values() for note in table.notes)
    rows = [row for table in tables.values() for row in table.rows]
    return replace(first, rows=rows, notes=tuple(notes))


def is_missing(cell: Any) -> bool:
    """Whether it is None, NaN or pandas' NA. The texts "NA" and "null" are not missing."""
    return (
        cell is None
        or type(cell).__name__ == "NAType"
        or (isinstance(cell, float) and cell != cell)
    )


def as_text(cell: Any) -> str:
    """Convert a cell to text, in the same way for every file format."""
    if is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return str(cell).replace("\r\n", "\n").replace("\r", "\n").strip()


def column_key(name: Any) -> str:
    """Normalise a column name, ignoring case, spaces, hyphens and underscores.

    Args:
        name: A header cell.
    """
    return " ".join(re.sub("[_\ufeff-]", " ", as_text(name).casefold()).split())


def pattern(cell: str) -> str:
    """Replace each number by 0, so that ids, dates and ratings repeat in a column like labels."""
    return re.sub(r"\d+", "0", cell.casefold())


def count_words(text: str) -> int:
    """Roughly count the words at a text's start, to tell prose from names and labels."""
    return len(_WORD.findall(_UNSPACED.sub(" x ", text[:200])))


def has_prose(cells: Iterable[str]) -> bool:
    """Whether any cell has `PROSE_WORDS` words or more."""
    return any(map(_is_prose, cells))


def _is_prose(cell: str) -> bool:
    if " " not in cell and cell.isascii() and cell.isprintable():
        return False
    return bool(_PLAIN_PROSE.match(cell)) or count_words(cell) >= PROSE_WORDS


def common_width(counts: Sequence[int]) -> int:
    """The mode of the rows' widths, in the lower half of the file so as to skip any title."""
    lower = Counter(counts[len(counts) // 2 :])
    return max(lower, key=lambda count: (lower[count], count))


def listed(names: Sequence[str], joiner: str = " or ", most: int = 20) -> str:
    """Quote names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return joiner.join(f"'{name[:40]}'" for name in names[:most]) + more
