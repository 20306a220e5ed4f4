"""Which columns hold the texts and the labels."""

import re
from collections.abc import Sequence

from causalconcept.errors import InputError
from causalconcept.reading.table import TOP_ROWS, Table, as_text, column_key, pattern

TEXT_NAMES = frozenset(
    {"text", "texts", "sentence", "review", "review text", "content", "description", "body"}
    | {"comment", "comment text", "tweet", "message", "document"}
)
LABEL_NAMES = ("label", "labels", "class", "target", "sentiment", "category")
PROSE_WORDS = 3
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces; a word is about this long.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{4}|[\u3041-\u9fff]{2}")


def named_column(table: Table, name: str, source: str) -> int:
    """Return the place of the column with this name, or else with this number from 1."""
    places = [index for index, heading in enumerate(table.header) if heading == name]
    places = places or _called(table, name)
    if not places and name in map(str, range(1, len(table.header) + 1)):
        return int(name) - 1
    if not places:
        hint = "" if table.has_header else ", or give its header's line with --header-row"
        raise InputError(
            f"{source} has no column '{name}'; choose from {_listed(table.header)}{hint}."
        )
    if len(places) > 1:
        raise InputError(f"{source} has {len(places)} columns called '{name}'; rename all but one.")
    return places[0]


def guess_text_column(table: Table, source: str, taken: set[int]) -> int:
    """Return the column called `text`, or else the only one with a usual name or sentences."""
    if _called(table, "text"):
        return named_column(table, "text", source)
    free = [index for index in range(len(table.header)) if index not in taken]
    keys = list(map(column_key, table.header))
    worded = [index for index in free if keys[index] not in LABEL_NAMES and _words(table, index)]
    likely = (
        [
            index
            for index in free
            if keys[index] in TEXT_NAMES or _words(table, index) >= PROSE_WORDS
        ]
        or [index for index in worded if not is_regular(_top(table, index))]
        or worded
    )
    if not table.has_header and len(table.header) == 2:
        # Two phrases that never repeat could be the halves of one text.
        phrases = [i for i in worded if _words(table, i) >= 2 and not is_regular(_top(table, i))]
        likely = sorted({*likely, *phrases})
    if not likely:
        names = _listed(table.header)
        raise InputError(f"{source} has no texts in {names}; name their column with --text-column.")
    if len(likely) > 1:
        names = _listed([table.header[index] for index in likely])
        whole = "" if table.has_header else ", or read whole lines with --delimiter none"
        raise InputError(
            f"The texts in {source} could be in the column {names}; name one with "
            f"--text-column{whole}."
        )
    return likely[0]


def guess_label_column(table: Table, source: str, taken: set[int]) -> int | None:
    """Return a column with a usual name or, under no header, the only one of short values."""
    for name in LABEL_NAMES:
        if set(_called(table, name)) - taken:
            return named_column(table, name, source)
    if table.has_header:
        return None
    columns = {index: _top(table, index) for index in range(len(table.header))}
    short = {
        index: cells
        for index, cells in columns.items()
        if index not in taken and cells and _words(table, index) < PROSE_WORDS
        # Dates and long ids.
        if not re.search(r"\d{3}", cells[-1])
    }
    repeating = [index for index, cells in short.items() if 1 < len(set(cells)) < len(cells)]
    # Before the texts, numbers that never repeat are ids.
    likely = repeating or [index for index in short if index > min(taken) or _words(table, index)]
    return likely[0] if len(likely) == 1 else None


def is_regular(cells: Sequence[str]) -> bool:
    """Whether a column holds short values that repeat, such as labels, or numbers."""
    short = [pattern(cell) for cell in cells if cell and count_words(cell) < PROSE_WORDS]
    return len(short) > max(1, 0.8 * len(cells)) and len(set(short)) <= 0.7 * len(short)


def count_words(text: str) -> int:
    """Count roughly the words at a text's start, to tell prose from names and labels."""
    words = _UNSPACED.sub(" x ", text[:200]).split()
    return sum(any(map(str.isalpha, word)) for word in words)


def _called(table: Table, name: str) -> list[int]:
    key = column_key(name)
    return [index for index, heading in enumerate(table.header) if column_key(heading) == key]


def _top(table: Table, index: int) -> list[str]:
    return list(filter(None, map(as_text, table.column(index, TOP_ROWS))))


def _words(table: Table, index: int) -> float:
    """The mean number of words in a cell."""
    cells = [cell for cell in table.column(index, TOP_ROWS) if isinstance(cell, str)]
    counts = [count_words(cell) for cell in cells if cell.strip()]
    return sum(counts) / max(1, len(counts))


def _listed(names: list[str]) -> str:
    return " or ".join(f"'{name[:40]}'" for name in names[:20])
