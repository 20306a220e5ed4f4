"""CSV, TSV and plain text files: their dialect, and whether they have columns at all."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from causalconcept.errors import InputError, warn
from causalconcept.reading import limits, markdown
from causalconcept.reading.columns import PROSE_WORDS, count_words, is_regular
from causalconcept.reading.decoding import read_text
from causalconcept.reading.headers import build_table, split_header
from causalconcept.reading.layout import Layout, usual_width
from causalconcept.reading.quoting import ONE_COLUMN, Dialect, peek, physical_lines, split_cells
from causalconcept.reading.table import TOP_ROWS, Line, Table, as_text, column_key

# R's write.table puts a space between quoted cells.
_SEPARATOR = re.compile(r'[,;\t|]|(?<=") (?=")')
_PUNCTUATION = re.compile(r"[,;] |(?<=\d),\d{3}\b")
_SAMPLE_CHARACTERS = 50_000
_FASTTEXT = re.compile(r"((?:__label__\S+\s+)+)(.*)", re.DOTALL)


def read_delimited(text: str, source: str, layout: Layout) -> Table:
    """Read a CSV or TSV file, or a table in Markdown."""
    return build_table(_read_lines(text, source, layout), source, layout)


def read_plain(text: str, source: str, layout: Layout) -> Table:
    """Read a text from each line, unless the file is plainly a table with the ending .txt."""
    with _long_cells():
        dialect = _find_dialect(text, source, layout, plain=True)
    drawn = layout.delimiter is None and markdown.table_lines(text, source)
    if dialect.delimiter != ONE_COLUMN or drawn:
        return read_delimited(text, source, layout)
    numbered = enumerate(map(str.strip, physical_lines(text)), 1)
    filled = (Line(number, [line]) for number, line in numbered if line)
    lines = list(islice(filled, limits.MAX_ROWS + 2))
    if layout.header_row:
        return build_table(lines, source, layout)
    if lines and all(_FASTTEXT.match(line.cells[0]) for line in lines[:TOP_ROWS]):
        return Table(["label", "text"], [_fasttext_cells(line.cells[0]) for line in lines])
    return Table(["text"], [line.cells for line in lines])


def read_rows(path: str | Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Read a CSV file whose column names are known. Every cell stays text.

    Args:
        path: The file.
        required: The lower-case names that its header must have, the wordiest column last.

    Returns:
        Each row by column name, with the line that it starts on.
    """
    source, layout = str(path), Layout(required[-1:], required[:-1])
    text = markdown.strip_fence(read_text(Path(path)).text, source)
    lines = _read_lines(text, source, layout)
    named = (line for line in lines if set(required) <= set(map(column_key, line.cells)))
    if not (first := next(named, None)):
        raise InputError(
            f"{path} has no header with the columns {' and '.join(required)}; save it as CSV with "
            "them."
        )
    header, body = split_header(lines, source, Layout(header_row=first.number))
    keys = list(map(column_key, (header or first).cells))
    for name in required:
        if keys.count(name) > 1:
            raise InputError(f"{path} has two columns called {name}; keep one.")
    blank = dict.fromkeys(keys, "")
    return [
        (number, blank | dict(zip(keys, map(as_text, cells), strict=False)))
        for number, cells in body
    ]


def _read_lines(text: str, source: str, layout: Layout) -> list[Line]:
    if layout.delimiter is None and (drawn := markdown.table_lines(text, source)):
        return drawn
    with _long_cells():
        lines = split_cells(text, _find_dialect(text, source, layout), source)
    markdown.check_no_fence(lines, source)
    return lines


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(limits.MAX_FILE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _find_dialect(text: str, source: str, layout: Layout, plain: bool = False) -> Dialect:
    """Ask CleverCSV, about the table alone if its header is known, as titles mislead it."""
    import clevercsv

    if layout.delimiter is not None:
        return Dialect(layout.delimiter or ONE_COLUMN)
    lines = list(islice(physical_lines(text[: 10**6]), TOP_ROWS))
    start = _known_header(lines, layout)
    sample = "".join(lines[start or 0 :])[:_SAMPLE_CHARACTERS].replace("\0", "")
    separators = _candidates(lines) if start is None else _SEPARATOR.findall(lines[start])
    if not separators:
        return Dialect(ONE_COLUMN)
    found = clevercsv.Detector().detect(sample, delimiters=sorted(set(separators)))
    dialect = Dialect(
        (found and found.delimiter) or separators[0],
        # Texts start with apostrophes too, so the header has to.
        "'" if found and found.quotechar == sample[0] == "'" and start is not None else '"',
    )
    if start is not None or _has_columns(text, dialect, source, layout, plain):
        return dialect
    return Dialect(ONE_COLUMN)


def _candidates(lines: list[str]) -> list[str]:
    """Prose is full of commas, but has no tab in most of its lines."""
    filled = [line for line in map(str.strip, lines) if line]
    if 2 * sum("\t" in line for line in filled) > len(filled):
        return ["\t"]
    return [mark for mark in ",;\t|" if any(mark in line for line in filled)]


def _known_header(lines: list[str], layout: Layout) -> int | None:
    """Return the first line that is surely a header of several cells, whatever parts them."""
    rows = [[cell.strip("\"' \r\n") for cell in _SEPARATOR.split(line)] for line in lines]
    if layout.header_row is not None:
        given = layout.header_row - 1
        return given if 0 <= given < len(rows) and len(rows[given]) > 1 else None
    both = (place for place, row in enumerate(rows) if layout.known_names(row) == 2)
    sure = (place for place, row in enumerate(rows) if layout.surely_names_texts(row))
    first_sure = next(sure, None)
    if first_sure is not None and len(rows[first_sure]) == 1:
        return None
    # One usual name is enough at the very top, unless the next line shows that it is a title.
    top = len(rows) > 1 < len(rows[0]) and layout.known_names(rows[0])
    top = top and set(_SEPARATOR.findall(lines[0])) <= set(lines[1]) and ", " not in lines[0]
    for place in (next(both, None), first_sure, 0 if top else None):
        # In prose, such words are parted by a comma and a space, and lower in the file.
        if place is not None and (place == 0 or not re.search("[,;] ", lines[place])):
            return place
    return None


def _has_columns(text: str, dialect: Dialect, source: str, layout: Layout, plain: bool) -> bool:
    """Tell a table from one column of texts that hold the delimiter, which no sniffer can."""
    lines = peek(text, dialect)
    if not lines or (width := usual_width(lines)) == 1:
        return False
    rows = [[cell.strip() for cell in line.cells] for line in lines]
    split = [row for row in rows if len(row) > 1]
    lower = rows[len(rows) // 2 :]
    uniform = sum(len(row) == width for row in lower) > 0.8 * len(lower)
    unquoted = re.sub(r'"[^"]*"', "x", text[:_SAMPLE_CHARACTERS])
    in_prose = sum(mark[0] == dialect.delimiter for mark in _PUNCTUATION.findall(unquoted))
    spaced = in_prose > 0.8 * unquoted.count(dialect.delimiter)
    if any(len(row) == 1 and layout.surely_names_texts(row) for row in rows):
        numbered = uniform and all(row[0].isdecimal() and int(row[0]) < 10**9 for row in split)
        return numbered and not spaced and len({row[0] for row in split}) == len(split)
    regular = any(is_regular([row[index] for row in split]) for index in (0, -1))
    names = [row for row in rows[:4] if len(row) == width and layout.known_names(row)]
    named = any(not spaced or max(map(count_words, row)) < PROSE_WORDS for row in names)
    if plain:
        is_table = uniform and not spaced and (regular or (named and dialect.delimiter == "\t"))
    elif spaced:
        labelled = regular and any(
            not any(re.search(r" |^\d{3}$", row[end]) for row in lower) for end in (0, -1)
        )
        is_table = uniform and (labelled or (named and len(rows[0]) > 1))
        if is_table and not named:
            warn(
                f"Each line of {source} was read as {width} cells, though it could be one text; "
                "for that, pass --delimiter none."
            )
    else:
        is_table = uniform or regular or named
    if not is_table and uniform and (not plain or dialect.delimiter == "\t"):
        flag = "tab" if dialect.delimiter == "\t" else f"'{dialect.delimiter}'"
        warn(
            f"Each line of {source} was read as one text, though it could be {width} cells; for "
            f"those, pass --delimiter {flag}."
        )
    return is_table


def _fasttext_cells(line: str) -> list[str]:
    if not (match := _FASTTEXT.match(line)):
        return ["", line]
    return [";".join(match[1].replace("__label__", " ").split()), match[2]]
