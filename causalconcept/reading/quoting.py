"""Splitting delimited text into cells, so that a stray quotation mark swallows no rows."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from causalconcept.errors import InputError, warn
from causalconcept.reading import limits
from causalconcept.reading.columns import is_regular
from causalconcept.reading.layout import usual_width
from causalconcept.reading.table import TOP_ROWS, Line, pattern

ONE_COLUMN = "\x1f"
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'

    def reader(self, lines: Any, **options: Any) -> Iterator[list[str]]:
        return csv.reader(
            lines, delimiter=self.delimiter, quotechar=self.quote, skipinitialspace=True, **options
        )

    def split_literally(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter)


def physical_lines(text: str) -> Iterator[str]:
    """Yield each line with its end. Unlike `splitlines`, break only where a file's lines do."""
    return (match[0] for match in _LINE.finditer(text))


def peek(text: str, dialect: Dialect) -> list[Line]:
    """Return the first rows, without judging their quotation marks."""
    return [line for line, _ in islice(_records(text, dialect), TOP_ROWS)]


def split_cells(text: str, dialect: Dialect, source: str) -> list[Line]:
    """Return every row that is not blank. A mark that quotes nothing stays in its text."""
    most = limits.MAX_ROWS + TOP_ROWS  # with titles
    if text.count("\n") > most:
        # Counting is several times quicker than reading.
        counted = islice(filter(any, dialect.reader(physical_lines(text))), most + 1)
        limits.check_rows(sum(1 for _ in counted) - TOP_ROWS, source)
    records = list(islice(_records(text, dialect), most + 1))
    limits.check_rows(len(records) - TOP_ROWS, source)
    if not records:
        return []
    whole = [line for line, raw in records if raw is not None]
    width = usual_width(whole or [line for line, _ in records])
    patterns = [
        {pattern(line.cells[index][:50]) for line in whole[:TOP_ROWS] if len(line.cells) == width}
        for index in (0, -1)
    ]
    lines: list[Line] = []
    strays: list[Line] = []
    for line, raw in records:
        if raw is None:
            strays.append(line)
            lines.append(line)
        elif raw and (swallowed := _swallowed(line, raw, dialect, width, patterns)):
            strays += swallowed
            lines += swallowed
        else:
            lines.append(line)
    if strays:
        return _with_strays(lines, strays, text, dialect, source)
    if width == 1 and len(long := [line for line, raw in records if raw]) == 1 < len(records) - 1:
        warn(
            f"The quotation mark at line {long[0].number} of {source} makes one text of several "
            "lines; if it is stray, remove it, or call the file .txt to read a text a line."
        )
    return lines


class _Cursor:
    """A text's lines, with a way back to the start of a row that could not be read."""

    def __init__(self, text: str) -> None:
        self.text, self.offset, self.lines_read = text, 0, 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if not (match := _LINE.match(self.text, self.offset)):
            raise StopIteration
        self.offset, self.lines_read = match.end(), self.lines_read + 1
        return match[0]


def _records(text: str, dialect: Dialect) -> Iterator[tuple[Line, str | None]]:
    """Yield each row with its source if it spans lines, "" if not, and None if it is misquoted."""
    cursor = _Cursor(text)
    doubling = dialect.reader(cursor, strict=True)
    # Spark, MySQL and R write \" for a mark inside a text.
    escaping = dialect.reader(cursor, strict=True, escapechar="\\")
    while (start := cursor.offset) < len(text):
        number = cursor.lines_read + 1
        for reader in (doubling, escaping):
            try:
                cells = next(reader)
            except csv.Error:
                cursor.offset, cursor.lines_read = start, number - 1
            else:
                raw: str | None = text[start : cursor.offset] if cursor.lines_read > number else ""
                break
        else:
            cells, raw = dialect.split_literally(next(cursor)), None
        # In a file of one column, "" is an empty text and not a blank row.
        if any(map(str.strip, cells)) or (cells == [""] and text[start : cursor.offset].strip()):
            yield Line(number, cells), raw


def _swallowed(
    record: Line, raw: str, dialect: Dialect, width: int, patterns: list[set[str]]
) -> list[Line]:
    """Return the rows that two stray marks made one cell of, or none if it is a real text."""
    lines = [
        Line(number, dialect.split_literally(line))
        for number, line in enumerate(physical_lines(raw), record.number)
        if line.strip()
    ]
    if width == 1 or len(lines) < 2 or any(len(line.cells) < width for line in lines):
        return []
    # A text seldom holds tabs, but often commas; so those lines must also have ids or labels.
    if dialect.delimiter == "\t" and all(
        len(line.cells) == width and all(map(str.strip, line.cells)) for line in lines
    ):
        return lines
    for index, inner, seen in ((0, lines[1:], patterns[0]), (-1, lines[:-1], patterns[1])):
        cells = [line.cells[index].strip() for line in inner]
        alike = sum(bool(cell) and pattern(cell) in seen for cell in cells)
        # In prose a space follows the comma, and in the last line, which is a real row, none does.
        spaced = [line.cells[index].startswith(" ") for line in (lines[0], lines[-1])]
        if (2 * alike >= len(inner) or (alike and is_regular(cells))) and spaced[0] == spaced[1]:
            return lines
    return []


def _with_strays(
    lines: list[Line], strays: list[Line], text: str, dialect: Dialect, source: str
) -> list[Line]:
    stray_numbers = {line.number for line in strays}
    width = usual_width([line for line in lines if line.number not in stray_numbers] or lines)
    if dialect.delimiter in ("\t", ONE_COLUMN) and '""' not in text:
        # Many such files use no quoting at all, so every mark in them is part of a text.
        literal = [
            Line(number, dialect.split_literally(line))
            for number, line in enumerate(physical_lines(text), 1)
            if line.strip()
        ]
        if all(len(line.cells) == width for line in literal if line.number >= strays[0].number):
            return literal
    # A mark in a title does no harm.
    table_start = next(line.number for line in lines if len(line.cells) >= min(width, 2))
    strays = [line for line in strays if line.number >= table_start]
    for line in strays:
        if len(line.cells) != width:
            raise InputError(
                f"A quotation mark in the row at line {line.number} of {source} is out of place; "
                "close it, or double the ones inside a text."
            )
    if strays:
        warn(
            f"A quotation mark at line {strays[0].number} of {source} is out of place, and was "
            "kept as part of its text; if it should enclose one, double the marks inside that."
        )
    return lines
