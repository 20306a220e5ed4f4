"""Finding a table's header among titles and data rows, by the rules in docs/models.md."""

import re
from collections import Counter

from causalconcept.errors import InputError
from causalconcept.reading.columns import COMMON_NAMES, has_text_name, name_keys
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.table import NO_VALUE, NUMBER, Line, common_width, has_prose, pattern

HEADER_ROWS = 10  # how many rows are searched for the header
Values = set[tuple[int, str]]  # repeated short cells, each as (column index, pattern)
_OTHER_NAMES = {
    *("id", "timestamp", "stars", "rating", "score"),
    *("feedback", "opinion", "question", "prompt"),
}
# Any other lone word could be a text, such as "Awful".
_LONE_NAME = re.compile(
    r"(?i)((customer|user|guest) )?(\w+_\w+|\w+ text|(text[eo]?|review|comment(aire|ario)?|opinion"
    r"|sentence|tweet|message|post|answer|response|input|title|headline|feedback|utterance|avis"
    r"|inhalt|kommentar|bewertung)(s|e|en)?):?"
)
_METADATA = re.compile(r"(?i)(rows|records|count|total|date|created|generated|exported):?")


def find_header(lines: list[Line], values: Values, source: str, options: ReadOptions) -> int:
    """Return the header's line number, or 0 if there is none. Rows must have no trailing blanks."""
    comments = next((p for p, line in enumerate(lines) if line.cells[0][:2] != "# "), 0)
    top = [line.cells for line in lines[: comments + HEADER_ROWS]]
    width = common_width([len(line.cells) for line in lines])
    gaps = [p for p in range(1, len(top)) if lines[p].number > lines[p - 1].number + 1]
    asked = name_keys([options.text_column or "text", options.label_column or ""])
    known = COMMON_NAMES | _OTHER_NAMES | asked
    index = next((p for p, row in enumerate(top) if len(row) >= width and row[0][:2] != "# "), 0)
    named = [
        p
        for p, row in enumerate(top)
        # In a single column, any other name could be a title or a text.
        if (len(name_keys(row) & known) > 1 or (width == 1 and name_keys(row) & asked))
        and (p == index or is_header_like(row))
    ]
    is_separated = index + 1 in gaps and index + 2 not in gaps
    if named:
        index = named[0]
    elif is_separated and _is_header(top[index + 1 :], values, known):
        index += 1
    elif index == 0 and _is_data(top, values):
        return 0
    is_header = named or _is_header(top[index:], values, known)
    if not (is_header and _is_title(top[:index], width, index in gaps, values)):
        raise InputError(
            f"Line {lines[index].number} of {source} ('{', '.join(top[index])[:40]}') or a line "
            "above it could be a header, a title or data; give the header's line with "
            "--header-row, or 0 to read every line as data."
        )
    return lines[index].number


def find_values(lines: list[Line]) -> Values:
    """Return the labels, numbers and other short cells that repeat in a column."""
    counts = Counter[tuple[int, str]]()
    for row in {tuple(map(str.casefold, line.cells)) for line in lines}:
        short = [(i, pattern(cell)) for i, cell in enumerate(row) if cell and not has_prose([cell])]
        # Header-like rows count half, as two headers may share a name.
        counts.update(short if is_header_like(list(row)) else 2 * short)
    return {value for value, count in counts.items() if count > 2 or value[1] in NO_VALUE}


def has_value(row: list[str], values: Values) -> bool:
    """Whether a row has one of the repeated `values` in its column, and so looks like data."""
    return any((index, pattern(cell)) in values for index, cell in enumerate(row))


def is_header_like(row: list[str]) -> bool:
    """Whether a row could be a header: it has no number, and no sentence but survey questions."""
    others = [cell for cell in row if len(row) == 1 or not cell.endswith("?")]
    return not (any(map(NUMBER.fullmatch, others)) or has_prose(others))


def _is_header(rows: list[list[str]], values: Values, known: set[str]) -> bool:
    """Whether the first row has no data value, and a known name or only names above a data row."""
    cells = list(filter(None, rows[0]))
    if _is_numbering(cells) or (name_keys(cells) & known and not has_value(rows[0], values)):
        return True
    first, *second = (is_header_like(row) and not has_value(row, values) for row in rows[:2])
    return first and not any(second) and bool(cells[1:] or _LONE_NAME.fullmatch(cells[0]))


def _is_data(rows: list[list[str]], values: Values) -> bool:
    """Whether the first row has a data value, or is one sentence that is no survey question."""
    cells = list(filter(None, rows[0]))
    if _is_numbering(cells) or (has_text_name(cells) and not has_prose(cells)):
        return False
    questions = [row for row in rows if row[-1].endswith("?")]
    is_sentence = len(cells) == 1 and has_prose(cells) and questions != rows[:1]
    return is_sentence or has_value(rows[0], values) or any(map(NUMBER.fullmatch, cells))


def _is_numbering(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2 and so on, which is pandas' default header."""
    return cells == list(map(str, range(len(cells))))


def _is_title(rows: list[list[str]], width: int, is_separated: bool, values: Values) -> bool:
    """Whether the lines above a header are too few, and too unlike data, to be rows."""
    title = [row for row in rows if not row[0].startswith("# ")]
    texts = title if width == 1 else list(filter(has_prose, title))
    others = [row for row in rows if not (is_separated and _METADATA.fullmatch(row[0]))]
    return not (
        len(texts) > min(2, width) + 2 * is_separated
        or any(len(row) > 1 and has_value(row, values) for row in others)
        or any(has_text_name(row) for row in title[:-1] if len(row) == 1)
    )
