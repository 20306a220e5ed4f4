"""Telling a header from a title and from a row of data."""

import re
from collections.abc import Sequence
from itertools import chain, takewhile

from causalconcept.errors import InputError
from causalconcept.reading.choice import Choice
from causalconcept.reading.columns import LABEL_NAMES, TEXT_NAMES, is_regular
from causalconcept.reading.table import (
    NO_VALUE,
    TOP_ROWS,
    Line,
    column_key,
    has_prose,
    pattern,
    usual,
)

Cells = Sequence[str]
NUMBER = re.compile(r"[-+]?\d[\d.,:/ TZeE+%-]*")
_OTHER_NAMES = frozenset({*LABEL_NAMES, "id", "stars", "rating", "score"})
_HEADING = re.compile(
    r"((customer|user|guest) )?(text|review|comment|feedback|answer|response|opinion|message"
    r"|sentence|title|summary|post|tweet|question|input|prompt|utterance)s?:?|\w+ text"
)


def names_texts(row: Cells, choice: Choice) -> bool:
    """Whether a cell is `text` or the name asked for, as "Review" could be a title or a text."""
    return column_key(choice.text_column or "text") in _keys(row)


def names_both(row: Cells, choice: Choice) -> bool:
    """Whether a row has a usual name for the texts, and one for another column."""
    keys, others = _keys(row), {*_OTHER_NAMES, column_key(choice.label_column)}
    return bool((names_texts(row, choice) or keys & TEXT_NAMES) and len(keys) > 1 and keys & others)


def has_name(row: Cells) -> bool:
    """Whether a cell is worded as the heading of texts."""
    return any(key in TEXT_NAMES or _HEADING.fullmatch(key) for key in _keys(row))


def find_header(lines: list[Line], source: str, choice: Choice) -> tuple[int, bool]:
    """Return the place of the table's first row, and whether that is a header.

    What stands above it is a title. A file in which that could be data is refused.
    """
    top = [line.cells for line in lines[:TOP_ROWS]]
    # Rows from all over the file, as it may be sorted by label.
    sample = top + [line.cells for line in lines[TOP_ROWS :: 1 + len(lines) // TOP_ROWS]]
    rows = [row for row in sample if not (names_both(row, choice) and _are_names(row))]
    width = usual(list(map(_filled, top)))
    # An index column has no heading.
    spans = [_filled(row) + bool(top[-1][0] and not row[0]) >= width for row in top]
    wide = [place for place, row in enumerate(top) if spans[place] and row[0][:2] != "# "] or [0]
    is_header: bool | None = True
    if (place := _named_header(top, wide, rows, choice)) is None:
        head = takewhile(lambda other: not _is_data(top[other], rows), wide[:10])
        below_gap = next((p for p in head if lines[p].number > p + lines[0].number), wide[0])
        place = below_gap if _is_header(top[below_gap:], rows) else wide[0]
        is_header = _is_header([top[other] for other in wide if other >= place], rows)
    titles = [row for row in top[:place] if not (is_header and row[0].startswith("# "))]
    sentences = list(filter(has_prose, titles))
    # Lines of a title may be more where an empty line sets them apart.
    most = 3 if lines[place].number > place + 1 else 1
    if is_header and width > 1:
        could_be_data = (
            len(sentences) > most + 1
            or any(_is_data(row, rows) or _is_data(row, sentences) for row in sentences)
            or any(_filled(row) >= width and _is_data(row, rows[place:]) for row in titles)
            or any(_filled(row) == 1 and names_texts(row, choice) for row in titles[:-1])
        )
    else:
        could_be_data = len(titles) > (most if is_header else 0)
    if is_header is None or could_be_data:
        raise InputError(
            f"Line {lines[place].number} of {source} ('{', '.join(top[place])[:40]}') or a line "
            "above it could be a header, a title or data; give the header's line with "
            "--header-row, or 0 to read every line as data."
        )
    return place, is_header


def is_novel(row: Cells, others: Sequence[Cells]) -> bool:
    """Whether a row has a new word in a column of labels or numbers."""
    return any(
        _is_word(cell) and cell not in values and (is_regular(values) or _are_numbers(values))
        for index, cell in enumerate(row)
        if (values := _column(others, index))
    )


def _named_header(
    top: list[list[str]], wide: list[int], rows: Sequence[Cells], choice: Choice
) -> int | None:
    """Return the first row with usual names that is no row of data."""
    both = [place for place, row in enumerate(top) if names_both(row, choice)]
    both = [place for place in both if _are_names(top[place]) or not _is_data(top[place], rows)]
    # Of two such rows, the upper one is a title or names groups of columns.
    lowest = (place for place in both if place + 1 not in both or not _are_names(top[place + 1]))
    alone = (place for place in [*wide, 0] if names_texts(top[place], choice))
    return next(chain(lowest, (p for p in alone if not p or not _is_data(top[p], rows))), None)


def _is_header(wide: list[list[str]], rows: Sequence[Cells]) -> bool | None:
    """Judge a first row that has no usual names. None if it could as well be data."""
    first, *others = wide[:1] + [row for row in wide if row != wide[0]]
    lower = others[len(others) // 2 :]
    # pandas calls columns that have no names 0, 1 and so on.
    if list(filter(None, first)) == list(map(str, range(_filled(first)))):
        return True
    if _is_data(first, rows) or any(c.endswith((".", "!")) or NUMBER.fullmatch(c) for c in first):
        return False
    if has_name(first) and not has_prose(first):
        return True
    # A title can be as wide as the header below it.
    if any(
        _heads(row, lower) and not _is_data(row, rows) for row in others[: len(others) // 2][:10]
    ):
        return None
    if _heads(first, lower) or (len(first) > 1 and _keys(first) & _OTHER_NAMES):
        return True
    # A survey's question.
    asks = [row for row in (first, *others) if any(c.endswith("?") for c in row)] == [first]
    return False if has_prose(first) and not (asks or is_novel(first, lower)) else None


def _heads(row: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row has a word above numbers, or only names and questions above labels."""
    if any(_is_word(cell) and _are_numbers(_column(below, i)) for i, cell in enumerate(row)):
        return True
    return is_novel(row, below) and not has_prose(cell for cell in row if not cell.endswith("?"))


def _is_data(row: Cells, others: Sequence[Cells]) -> bool:
    """Whether a row has a label that other rows have, or an id or a date like theirs."""
    others = [other for other in others if other != row and _filled(other) > 1]
    return any(
        cell in values
        or (len(set(values)) == len(values) and pattern(cell) in map(pattern, values))
        for index, cell in enumerate(row)
        if cell and not has_prose([cell]) and (values := _column(others, index))
    )


def _are_names(row: Cells) -> bool:
    return not (has_prose(row) or any(map(NUMBER.fullmatch, row)))


def _is_word(cell: str) -> bool:
    return cell.casefold() not in NO_VALUE and not NUMBER.fullmatch(cell)


def _are_numbers(values: Cells) -> bool:
    return bool(values) and not any(map(_is_word, values))


def _keys(row: Cells) -> set[str]:
    # A small number in --text-column gives a place, and would be found among the labels.
    return {column_key(cell) for cell in row if 0 < len(cell) < 200 and not cell.isdecimal()}


def _filled(row: Cells) -> int:
    return sum(map(bool, row))


def _column(rows: Sequence[Cells], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]
