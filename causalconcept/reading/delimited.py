"""CSV, TSV and plain text files: their delimiter, and whether they have columns at all."""

import re
from dataclasses import replace
from itertools import islice
from statistics import mode

from causalconcept.reading import limits, markdown
from causalconcept.reading.choice import Choice
from causalconcept.reading.columns import is_regular
from causalconcept.reading.header_search import names_both, names_texts
from causalconcept.reading.headers import build_table
from causalconcept.reading.quoting import split_cells
from causalconcept.reading.table import TOP_ROWS, Line, Table, has_prose

# R's write.table puts a space between quoted cells.
_SEPARATOR = re.compile(r'[,;\t|]|(?<=") (?=")')
_PUNCTUATION = re.compile(r"[,;] |(?<=\d),\d{3}\b")
_EXCEL_HINT = re.compile(r'^"?sep=(.)"?[,;\t]*$', re.MULTILINE | re.IGNORECASE)
_FASTTEXT = re.compile(r"((?:__label__\S+\s*)*)(.*)")


def read_delimited(text: str, source: str, choice: Choice, plain: bool = False) -> Table:
    """Read a table. A `plain` file has a text on each line, unless it is clearly a table."""
    delimiter = choice.delimiter
    if delimiter is None and (drawn := markdown.find_table(text, source)):
        lines, notes = drawn
        table = build_table(lines, source, replace(choice, header_row=lines[0].number))
        return replace(table, notes=table.notes + notes)
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = _EXCEL_HINT.sub("", text), hint[1] if delimiter is None else delimiter
    if delimiter is None:
        delimiter = _find_delimiter(text[: 10**6], choice, plain)
    if plain and not delimiter:
        return _read_plain(text, source, choice)
    return build_table(split_cells(text, delimiter, choice.multiline, source), source, choice)


def _find_delimiter(text: str, choice: Choice, plain: bool) -> str:
    """Return the header's separator, or the one that most rows have, or "" for one column."""
    for place, line in enumerate(text.split("\n")[:TOP_ROWS]):
        cells = [cell.strip("\"' ") for cell in _SEPARATOR.split(line)]
        at_top = place == 0 and len(cells) > 1 and names_texts(cells, choice)
        # Lower in a file of prose, such words are parted by a comma and a space.
        named = names_both(cells, choice) and not (place and _PUNCTUATION.search(line))
        if named or (at_top and not has_prose(cells)):
            return mode(_SEPARATOR.findall(line))
    lines = list(filter(str.strip, re.sub(r'"[^"]*"', "x", text).split("\n")))[:TOP_ROWS]
    shares = {mark: _share_of_rows(lines, mark, plain) for mark in "\t;|,"}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > (0.8 if plain else 0.5) else ""


def _share_of_rows(lines: list[str], mark: str, plain: bool) -> float:
    """The share of rows that a mark parts into cells, other than as a sentence's punctuation."""
    rows = [[cell.strip() for cell in line.split(mark)] for line in lines if mark in line]
    labelled = any(
        is_regular(ends := [row[end] for row in rows]) and not re.search(r" |^\d{3}$", ends[-1])
        for end in (0, -1)
    )
    if plain and not labelled and mark != "\t":
        return 0
    if plain or not labelled:
        lines = [_PUNCTUATION.sub("", line) for line in lines]
    lower = lines[len(lines) // 3 :]
    return sum(mark in line for line in lower) / max(1, len(lower))


def _read_plain(text: str, source: str, choice: Choice) -> Table:
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    filled = (Line(number, [line]) for number, line in numbered if line)
    lines = list(islice(filled, limits.MAX_ROWS + TOP_ROWS))
    if choice.header_row:
        return build_table(lines, source, choice)
    if lines and lines[0].cells[0].startswith("__label__"):
        found = (_FASTTEXT.findall(cells[0])[0] for _, cells in lines)
        rows = [[";".join(tags.replace("__label__", " ").split()), text] for tags, text in found]
        return Table(["label", "text"], rows)
    return Table(["text"], [line.cells for line in lines])
