"""CSV, TSV and xlsx: grids of cells in which the header has to be found."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading.cells import Table, as_text, column_key
from causalconcept.reading.columns import LABEL_NAMES, has_number
from causalconcept.reading.limits import MAX_FILE_BYTES, MAX_ROWS

# A row's line in its file, and its cells.
Line = tuple[int, list[Any]]
_ONE_COLUMN = "\x1f"
_GLANCE_LINES = 60


def read_delimited(text: str, source: str, names: Collection[str]) -> Table:
    """`names` are the keys that the text column may have."""
    before = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        delimiter = max(_ONE_COLUMN + "\t,;|", key=lambda one: _fitness(text, one, names))
        # The reader would take a line of spaces for "".
        lines = _strict_lines(re.sub(r"(?m)^ +(?=\r?$)", "", text), delimiter, source)
        return _table(lines, source, names)
    finally:
        csv.field_size_limit(before)


def read_workbook(path: Path, names: Collection[str]) -> Table:
    """The longest sheet that has such a column, or else the only one with cells."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        check_size(sum(one.file_size for one in archive.infolist()), str(path))
    with path.open("rb") as file:
        tables = {}
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            # The size that a sheet states is often wrong.
            sheet.reset_dimensions()
            lines = _filled(enumerate(map(_sheet_cells, sheet.iter_rows()), 1))
            if (table := _table(lines, str(path), names, ragged=True)).rows:
                tables[sheet.title] = table
    named = [one for one in tables.values() if any(column_key(key) in names for key in one.header)]
    if named:
        return max(named, key=lambda table: len(table.rows))
    if len(tables) > 1:
        raise InputError(
            f"The texts in {path} could be on the sheets {' or '.join(tables)}; name their column "
            "with --text-column."
        )
    return next(iter(tables.values()), Table([], []))


def check_size(size: int, source: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source} holds over {MAX_FILE_BYTES / 1e9:g} GB; pass a sample of it.")


def _sheet_cells(row: Iterable[Any]) -> list[Any]:
    from openpyxl.utils.escape import unescape

    return [unescape(cell.value) if isinstance(cell.value, str) else cell.value for cell in row]


def _lines(text: str, delimiter: str, **dialect: Any) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, **dialect
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(start) from error


def _strict_lines(text: str, delimiter: str, source: str) -> list[Line]:
    """Many TSV files use no quoting, so a text in them may start with a quotation mark."""
    raw = []
    if delimiter in "\t" + _ONE_COLUMN and '"' in text:
        raw = _filled(_lines(text, delimiter, quoting=csv.QUOTE_NONE))
    try:
        quoted = _filled(_lines(text, delimiter, strict=True))
    except csv.Error as error:
        if raw:
            return raw
        raise InputError(
            f"A quotation mark in the row at line {error} of {source} is out of place; close it, "
            "or double the ones inside a text."
        ) from error
    widths = {len(cells) for _, cells in raw}
    # A stray mark that a later one closed would have swallowed whole rows.
    return raw if len(raw) > len(quoted) and len(widths) == 1 and widths != {1} else quoted


def _filled(lines: Iterable[Line]) -> list[Line]:
    """One more than the limit at most, so that too many can be told."""
    # In a file of one column, "" is an empty text and not a blank row.
    filled = (line for line in lines if any(map(as_text, line[1])) or line[1] == [""])
    return list(islice(filled, MAX_ROWS + _GLANCE_LINES))


def _fitness(text: str, delimiter: str, names: Collection[str]) -> tuple[bool, bool, float, int]:
    lines = _filled(islice(_lines(text[: 10**6], delimiter), _GLANCE_LINES))
    if not lines:
        return False, False, 0, 0
    place = _header_place(lines, names)
    header, body = lines[place][1], lines[place:]
    alike = sum(len(cells) == len(header) for _, cells in body) / len(lines)
    named = any(column_key(cell) in names for cell in header)
    return named, len(header) > 1 and alike > 0.5, alike, len(header)


def _header_place(lines: list[Line], names: Collection[str]) -> int:
    """Titles above the header have fewer cells than the rows below it."""
    top = [[column_key(cell) for cell in cells] for _, cells in lines[:_GLANCE_LINES]]
    filled = [sum(map(bool, keys)) for keys in top]
    usual = max(Counter(filled).items(), key=lambda item: (item[1], item[0]))[0]
    wide = [place for place, count in enumerate(filled) if count >= max(min(usual, 2), usual - 1)]
    if usual == 1 and ["text"] in top[:4] and "text" in names:
        return top.index(["text"])
    usual_names = {*names, *LABEL_NAMES} if usual > 1 else set(names)
    named = (one for one in wide[:4] if usual_names & set(top[one]) and not has_number(top[one]))
    return next(named, wide[0])


def _table(lines: list[Line], source: str, names: Collection[str], ragged: bool = False) -> Table:
    if not lines:
        return Table([], [])
    place = _header_place(lines, names)
    header, rows = [as_text(cell) for cell in lines[place][1]], []
    for number, cells in lines[place + 1 :]:
        if not ragged and any(map(as_text, cells[len(header) :])):
            raise InputError(
                f"Line {number} of {source} has more cells than the header; put quotation marks "
                "around a text that holds the separator."
            )
        # Files that were joined repeat their header.
        if len(header) == 1 or cells != lines[place][1]:
            rows.append(cells)
    return Table(header, rows)
