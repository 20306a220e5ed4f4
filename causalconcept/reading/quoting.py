"""Splitting delimited text into cells, so that a stray quotation mark swallows no rows."""

import csv
import re
from collections.abc import Iterator
from itertools import dropwhile

from causalconcept.errors import InputError
from causalconcept.reading import limits
from causalconcept.reading.table import TOP_ROWS, Line, pattern, usual


def split_cells(text: str, delimiter: str, multiline: bool | None, source: str) -> list[Line]:
    """Return the rows that are not blank. Unless `multiline` is given, refuse a doubtful cell."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
    delimiter, physical = delimiter or "\x1f", text.split("\n")
    # Spark, MySQL and R write \" for a mark inside a text.
    for spelling in dict.fromkeys([text, text.replace('\\"', '""')] * (multiline is not False)):
        lines = list(_rows(spelling.split("\n"), delimiter, True, source))
        if broken := [number for number, cells in lines if not cells]:
            continue
        if multiline is None and (number := _swallowing(lines, physical, delimiter)):
            raise InputError(
                f"The quotation mark at line {number} of {source} makes one text of lines that "
                "could be rows; pass --multiline if they are one text, or else --no-multiline."
            )
        return lines
    # Many files use no quoting at all. Then each line has all the cells of a row.
    lines = list(_rows(physical, delimiter, False, source))
    if multiline is False:
        return lines
    width = usual([len(line.cells) for line in lines[:TOP_ROWS]])
    widths = set(dropwhile(width.__ne__, (len(line.cells) for line in lines)))
    left_open = width == 1 and any(line[:1] == '"' and line.count('"') % 2 for line in physical)
    if multiline or left_open or len(widths) > 1:
        raise InputError(
            f"A quotation mark in the row at line {broken[0]} of {source} is out of place; close "
            "it, double the ones inside a text, or pass --no-multiline if each line is a row."
        )
    return lines


def _rows(physical: list[str], delimiter: str, multiline: bool, source: str) -> Iterator[Line]:
    """A misquoted line keeps its marks, or with `multiline` ends the rows as one of no cells."""
    # Texts start with apostrophes too, so the whole first row has to be in them.
    quote = "'" if re.fullmatch(r"'\w*'(.'[\w ]*')+", physical[0]) else '"'
    place = count = 0
    while place < len(physical):
        ahead = range(place, len(physical) if multiline else place + 1)
        lines = (f"{physical[index]}\n" for index in ahead)
        reader = csv.reader(
            lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:
            if multiline:
                yield Line(place + 1, [])
                return
            cells = physical[place].split(delimiter)
        # In a file of one column, "" is an empty text and not a blank row.
        if any(cells := list(map(str.strip, cells))) or physical[place] == '""':
            limits.check_rows((count := count + 1) - TOP_ROWS, source)
            yield Line(place + 1, cells)
        place += reader.line_num


def _swallowing(lines: list[Line], physical: list[str], delimiter: str) -> int | None:
    """Return the line of the first cell that two stray marks may have made of several rows."""
    if not (long := [line for line in lines if "\n" in "".join(line.cells)]):
        return None
    if all(len(line.cells) == 1 for line in lines):
        # A program that quotes these texts also quotes those with commas.
        quoted = sum(physical[line.number - 1].startswith('"') for line in lines)
        return long[0].number if quoted == len(long) < len(lines) / 2 else None
    # In prose a space follows the comma, unless the file has one after every comma.
    separator = re.compile(re.escape(delimiter) + "(?! )")
    if not any(map(separator.search, physical)):
        separator = re.compile(re.escape(delimiter))
    seen = {(end, pattern(line.cells[end][:50])) for line in lines for end in (0, -1)}
    for number, cells in long:
        raw = list(filter(None, physical[number - 1 : number + "".join(cells).count("\n")]))
        rows = [row for line in raw if len(row := separator.split(line)) >= len(cells)]
        # Rows have an id before their text or a label after it.
        ends = [(0, row[0]) for row in rows[1:]] + [(-1, row[-1]) for row in rows[:-1]]
        alike = any(cell and (end, pattern(cell.strip())) in seen for end, cell in ends)
        even = sum(len(row) == len(cells) for row in rows) == len(raw) > 3
        if even or (alike and 2 * len(rows) > len(raw)):
            return number
    return None
