"""Reading CSV, TSV and plain text files, and detecting their delimiter."""

import re
from itertools import islice, product

from causalconcept.reading import limits
from causalconcept.reading.columns import has_text_name, is_categorical
from causalconcept.reading.header_search import HEADER_ROWS, is_header_like
from causalconcept.reading.headers import build_table
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.quoting import PUNCTUATION, QUOTED_CELL, THOUSANDS, split_cells
from causalconcept.reading.table import TOP_ROWS, Line, RawTable

_DELIMITERS = "\t;|,"
_EXCEL_HINT = re.compile(r'^"?sep=(.)"?[,;\t]*$', re.MULTILINE | re.IGNORECASE)
_FASTTEXT = re.compile(r"((?:__label__\S+\s*)*)(.*)")


def read_delimited(text: str, source: str, options: ReadOptions, plain: bool = False) -> RawTable:
    """Read a table. A `plain` (.txt) file has one text per line, unless it is clearly a table."""
    delimiter = options.delimiter
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = _EXCEL_HINT.sub("", text), hint[1] if delimiter is None else delimiter
    if delimiter is None:
        delimiter = _find_delimiter(text[: 10**6], options, plain)
    if plain and not delimiter:
        return _read_plain(text, source, options)
    return build_table(split_cells(text, delimiter, options.multiline, source), source, options)


def _find_delimiter(text: str, options: ReadOptions, plain: bool) -> str:
    """Return the header's delimiter, or the one that most lines have, or "" for one column."""
    text = re.sub(r"\A(# .*\n+)+", "", text)
    if re.match(r'"\w+" "', text):  # R's write.table
        return " "
    for line, candidate in product(text.split("\n")[:HEADER_ROWS], _DELIMITERS):
        cells = [cell.strip("\"' ") for cell in PUNCTUATION.sub(" ", line).split(candidate)]
        if len(cells) > 1 and has_text_name(cells, options) and is_header_like(cells):
            return candidate
    lines = list(filter(str.strip, QUOTED_CELL.sub("a quoted text", text).split("\n")))[:TOP_ROWS]
    counts = {candidate: _count_rows(lines, candidate, plain) for candidate in _DELIMITERS}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(lines) else ""


def _count_rows(lines: list[str], candidate: str, plain: bool) -> int:
    """Count the lines in which a character acts as a delimiter rather than as punctuation."""
    rows = [THOUSANDS.sub("", line).split(candidate) for line in lines]
    ends = [[row[end].strip() for row in rows if len(row) > 1] for end in (0, -1)]
    labelled = any(is_categorical(cells) and " " not in cells[-1] for cells in ends)
    if plain and not labelled and candidate != "\t":
        return 0
    if plain or not labelled:
        lines = [PUNCTUATION.sub(" ", line) for line in lines]
    return sum(candidate in line for line in lines)


def _read_plain(text: str, source: str, options: ReadOptions) -> RawTable:
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    filled = (Line(number, [line]) for number, line in numbered if line)
    lines = list(islice(filled, limits.MAX_ROWS + TOP_ROWS))
    if options.header_row:
        return build_table(lines, source, options)
    if lines and lines[0].cells[0].startswith("__label__"):
        found = (_FASTTEXT.findall(cells[0])[0] for _, cells in lines)
        rows = [[";".join(tags.replace("__label__", " ").split()), text] for tags, text in found]
        return RawTable(["label", "text"], rows)
    return RawTable(["text"], [line.cells for line in lines])
