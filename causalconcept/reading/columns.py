"""Finding the text and label columns of a table."""

import re
from collections.abc import Sequence
from itertools import islice

from causalconcept.errors import InputError
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.table import (
    PROSE_WORDS,
    TOP_ROWS,
    RawTable,
    as_text,
    column_key,
    count_words,
    listed,
    pattern,
)

TEXT_NAMES = frozenset(
    {"text", "texts", "sentence", "review", "review text", "content", "description", "body"}
    | {"comment", "comment text", "tweet", "message", "document"}
)
LABEL_NAMES = ("label", "labels", "class", "target", "sentiment", "category")
COMMON_NAMES = {*TEXT_NAMES, *LABEL_NAMES}


def name_keys(row: Sequence[str]) -> set[str]:
    """Return a row's cells as normalised column names. A lone cell is split at any delimiter."""
    names = [cell for cell in row if 0 < len(cell) < 200]
    if len(names) == 1:
        names = re.split(r"[;\t|]|,(?! )", names[0])
    # Skip numbers: one given as --text-column is an index, and would match a numeric label.
    return {column_key(name.strip('"')) for name in names if not name.isdecimal()} - {""}


def has_text_name(row: Sequence[str], options: ReadOptions | None = None) -> bool:
    """Whether a row has a common name for a text column, or the name that the user gave."""
    return bool(name_keys(row) & {*TEXT_NAMES, column_key(options and options.text_column)})


def named_column(table: RawTable, name: str, source: str) -> int:
    """Return the index of the column with this name, or else with this number from 1."""
    indices = [index for index, heading in enumerate(table.header) if heading == name]
    indices = indices or _columns_named(table, name)
    if not indices and name in map(str, range(1, len(table.header) + 1)):
        return int(name) - 1
    if not indices:
        hint = "" if table.has_header else ", or give its header's line with --header-row"
        raise InputError(
            f"{source} has no column '{name}'; choose from {listed(table.header)}{hint}."
        )
    if len(indices) > 1:
        raise InputError(
            f"{source} has {len(indices)} columns called '{name}'; put their rows below each "
            f"other, or name one by its number, such as {indices[0] + 1}."
        )
    return indices[0]


def guess_text_column(table: RawTable, source: str, taken: set[int]) -> int:
    """Return the column called `text`, or else the only one with a common name or prose."""
    keys = list(map(column_key, table.header))
    free = [index for index, key in enumerate(keys) if index not in taken]
    likely = [i for i in free if keys[i] in TEXT_NAMES or _mean_words(table, i) >= PROSE_WORDS]
    worded = [i for i in free if keys[i] not in LABEL_NAMES and _mean_words(table, i)]
    varied = [i for i in worded if not is_categorical(_first_cells(table, i))]
    # Without a header, label or id, the columns could be one text split at its commas.
    if not likely or (not table.has_header and varied == free):
        likely = varied or worded
    # An empty column may separate two tables.
    if "text" in keys and "" not in keys[min(likely, default=0) : max(likely, default=0)]:
        return _check_not_split(table, named_column(table, "text", source), likely, source, "text")
    if not likely:
        names = listed(table.header)
        raise InputError(f"{source} has no texts in {names}; name their column with --text-column.")
    if len(likely) > 1:
        names = listed([table.header[index] for index in likely])
        whole = "" if table.has_header else ", or read whole lines with --delimiter none"
        raise InputError(
            f"The texts in {source} could be in the column {names}; name one with "
            f"--text-column{whole}."
        )
    return likely[0]


def guess_label_column(table: RawTable, source: str, taken: set[int]) -> int | None:
    """Return a column with a common label name or, without a header, the only categorical one."""
    for name in LABEL_NAMES:
        if set(_columns_named(table, name)) - taken:
            others = [index for other in LABEL_NAMES for index in _columns_named(table, other)]
            return _check_not_split(
                table, named_column(table, name, source), others, source, "label"
            )
    if table.has_header:
        return None
    columns = {index: _first_cells(table, index) for index in set(range(len(table.header))) - taken}
    likely = [
        index
        for index, cells in columns.items()
        if 1 < len(set(cells)) < len(cells)
        and _mean_words(table, index) < PROSE_WORDS
        and not re.search(r"\d{3}", cells[-1])  # a date or a long id
    ]
    return likely[0] if len(likely) == 1 else None


def is_categorical(cells: Sequence[str]) -> bool:
    """Whether a column is categorical or numeric: its cells are short, and repeat."""
    short = [pattern(cell) for cell in cells if cell and count_words(cell) < PROSE_WORDS]
    return len(short) > max(1, 0.8 * len(cells)) and len(set(short)) <= 0.7 * len(short)


def _check_not_split(
    table: RawTable, chosen: int, others: list[int], source: str, kind: str
) -> int:
    """Return `chosen`, unless merged records have spread this field over two column names."""
    for other in set(others) - {chosen}:
        cells = zip(table.column(chosen), table.column(other), strict=True)
        filled = {(bool(as_text(first)), bool(as_text(second))) for first, second in cells}
        if (False, True) in filled and (True, True) not in filled:
            names = listed([table.header[chosen], table.header[other]], " and others under ")
            raise InputError(
                f"Some rows of {source} have their {kind} under {names}; give both one name, or "
                f"read only one with --{kind}-column."
            )
    return chosen


def _columns_named(table: RawTable, name: str) -> list[int]:
    key = column_key(name)
    return [index for index, heading in enumerate(table.header) if column_key(heading) == key]


def _first_cells(table: RawTable, index: int) -> list[str]:
    return list(filter(None, map(as_text, table.column(index, TOP_ROWS))))


def _mean_words(table: RawTable, index: int) -> float:
    """The mean number of words in a cell."""
    cells = (cell for cell in table.column(index) if isinstance(cell, str) and cell.strip())
    counts = list(map(count_words, islice(cells, TOP_ROWS)))
    return sum(counts) / max(1, len(counts))
