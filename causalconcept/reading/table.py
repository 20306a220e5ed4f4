"""A table as any format gives it, and its cells as text."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from causalconcept.errors import InputError

TOP_ROWS = 200  # from which a table's layout is judged
PROSE_WORDS = 3
# How R, pandas, Excel and people write that a label or a number is missing.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-"})
NUMBER = re.compile(r"[-+]?\d[\d.,:/ TZeE+%-]*")  # or a date
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces; a word is about this long.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{4}|[\u3041-\u9fff]{2}")
_WORD = re.compile(r"[^\W\d_]\S*")
# Most sentences start so, which is quicker to see than their words are to count.
_PLAIN_PROSE = re.compile(r"(?:[A-Za-z]\S{0,40} ){2}[A-Za-z]")


class Line(NamedTuple):
    """A row of a delimited file or a sheet, before its header is known."""

    number: int  # where it starts in the file, from 1
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Named columns. A row may be shorter than the header."""

    header: list[str]
    rows: list[list[Any]]
    has_header: bool = True  # if not, the columns are called 1, 2 and so on
    line_numbers: Sequence[int] = ()  # of the rows, in a delimited file
    encoding: str | None = None  # in words, for the console
    notes: tuple[str, ...] = ()  # what was chosen and skipped, for the console

    def column(self, index: int, limit: int | None = None) -> list[Any]:
        return [row[index] if index < len(row) else None for row in self.rows[:limit]]


def concatenate(tables: Mapping[str, Table]) -> Table:
    """Return the rows of tables that have the same columns. The keys name them in a message."""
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
    """Make all numbers alike, so that ids, dates and ratings repeat down a column as labels do."""
    return re.sub(r"\d+", "0", cell.casefold())


def count_words(text: str) -> int:
    """Count roughly the words at a text's start, to tell prose from names and labels."""
    return len(_WORD.findall(_UNSPACED.sub(" x ", text[:200])))


def has_prose(cells: Iterable[str]) -> bool:
    return any(map(_is_prose, cells))


def _is_prose(cell: str) -> bool:
    if " " not in cell and cell.isascii() and cell.isprintable():
        return False
    return bool(_PLAIN_PROSE.match(cell)) or count_words(cell) >= PROSE_WORDS


def usual(counts: Sequence[int]) -> int:
    """Return the commonest of the rows' counts in the lower half, where no title is."""
    lower = Counter(counts[len(counts) // 2 :])
    return max(lower, key=lambda count: (lower[count], count))


def listed(names: Sequence[str], joiner: str = " or ", most: int = 20) -> str:
    """Quote names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return joiner.join(f"'{name[:40]}'" for name in names[:most]) + more
