"""Splitting delimited text into cells, without letting a stray quote swallow rows."""

import csv
import re
from collections.abc import Iterator
from itertools import dropwhile

from causalconcept.errors import InputError
from causalconcept.reading import limits
from causalconcept.reading.table import TOP_ROWS, Line, common_width, pattern

THOUSANDS = re.compile(r"(?<=\d),\d{3}\b")
PUNCTUATION = re.compile(f"[,;] |{THOUSANDS.pattern}")
QUOTED_CELL = re.compile(r'(?<![^\n,;\t|])"[^"]*(?:""[^"]*)*"(?![^\n,;\t|])')


def split_cells(text: str, delimiter: str, multiline: bool | None, source: str) -> list[Line]:
    """Return the non-blank rows. If `multiline` is None, refuse an ambiguous multi-line cell."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
    delimiter, raw = delimiter or "\x1f", text.split("\n")
    if multiline is False:
        return list(_rows(raw, delimiter, False, source))
    # Spark, MySQL and R escape a quote as \".
    for variant in (text, text.replace('\\"', '""')):
        lines = list(_rows(variant.split("\n"), delimiter, True, source))
        if not (broken := [number for number, cells in lines if not cells]):
            if multiline is None and (number := _swallowed_rows(lines, raw, delimiter)):
                raise InputError(
                    f"The quotation mark at line {number} of {source} makes one text of lines that "
                    "could be rows; pass --multiline if they are one text, or else --no-multiline."
                )
            return lines
    # Many files use no quoting at all, so try one row per line.
    lines = list(_rows(raw, delimiter, False, source))
    width = common_width(widths := [len(line.cells) for line in lines])
    left_open = width == 1 and any(line[:1] == '"' and line.count('"') % 2 for line in raw)
    if multiline or left_open or set(dropwhile(width.__ne__, widths)) != {width}:
        raise InputError(
            f"A quotation mark in the row at line {broken[0]} of {source} is out of place; close "
            "it, double the ones inside a text, or pass --no-multiline if each line is a row."
        )
    return lines


def _rows(raw: list[str], delimiter: str, multiline: bool, source: str) -> Iterator[Line]:
    """Parse the rows. A misquoted line is split literally; with `multiline`, an empty row ends."""
    # Texts can start with an apostrophe, so single quotes must enclose every cell of the first row.
    quote = "'" if re.fullmatch(r"'\w*'(.'[\w ]*')+", raw[0]) else '"'
    start = count = 0
    while start < len(raw):
        ahead = (f"{raw[index]}\n" for index in range(start, len(raw) if multiline else start + 1))
        reader = csv.reader(
            ahead, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:
            if multiline:
                yield Line(start + 1, [])
                return
            cells = raw[start].split(delimiter)
        # In a file of one column, "" is an empty text and not a blank row.
        if any(cells := list(map(str.strip, cells))) or raw[start] == '""':
            limits.check_rows((count := count + 1) - TOP_ROWS, source)
            yield Line(start + 1, cells)
        start += reader.line_num


def _swallowed_rows(lines: list[Line], raw: list[str], delimiter: str) -> int | None:
    """The line of the first multi-line cell that could be rows between two stray quotes."""
    spans = {n: raw[n - 1 : n + "".join(cells).count("\n")] for n, cells in lines}
    long = [line for line in lines if len(spans[line.number]) > 1]
    if not long or all(len(line.cells) == 1 for line in lines):
        # A real CSV writer would also have quoted some single-line texts.
        quoted = sum(span[0].startswith('"') for span in spans.values())
        return long[0].number if 0 < quoted == len(long) < len(lines) / 2 else None
    ids = {pattern(span[0].split(delimiter)[0]) for span in spans.values()} - {""}
    labels = {pattern(span[-1].split(delimiter)[-1]) for span in spans.values()} - {""}
    for number, cells in long:
        inside = [THOUSANDS.sub("", line) for line in spans[number] if line]
        rows = [row for line in inside if len(row := line.split(delimiter)) >= len(cells)]
        has_id = any(pattern(row[0]) in ids for row in rows[1:])
        has_label = any(pattern(row[-1]) in labels for row in rows[:-1])
        marks = {PUNCTUATION.sub("", f"{line} ").count(delimiter) for line in inside}
        is_even = len(inside) > 3 and marks == {len(cells) - 1}
        if is_even or ((has_id or has_label) and 2 * len(rows) > len(inside)):
            return number
    return None
