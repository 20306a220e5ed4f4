"""Telling a header from a title and from a row of data, by the rules in docs/models.md."""

import re
from collections import Counter

from causalconcept.errors import InputError
from causalconcept.reading.columns import USUAL_NAMES, has_text_name, name_keys
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.table import NO_VALUE, NUMBER, Line, has_prose, pattern, usual

HEADER_ROWS = 10  # in which the header is looked for
Values = set[tuple[int, str]]  # each with its column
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
    """Return the header's line, or 0 if there is none. No line may end in an empty cell."""
    comments = next((p for p, line in enumerate(lines) if line.cells[0][:2] != "# "), 0)
    top = [line.cells for line in lines[: comments + HEADER_ROWS]]
    width = usual([len(line.cells) for line in lines])
    gaps = [p for p in range(1, len(top)) if lines[p].number > lines[p - 1].number + 1]
    asked = name_keys([options.text_column or "text", options.label_column or ""])
    known = USUAL_NAMES | _OTHER_NAMES | asked
    place = next((p for p, row in enumerate(top) if len(row) >= width and row[0][:2] != "# "), 0)
    named = [
        p
        for p, row in enumerate(top)
        # Alone, any other name could be a title or a text.
        if (len(name_keys(row) & known) > 1 or (width == 1 and name_keys(row) & asked))
        and (p == place or are_names(row))
    ]
    is_set_off = place + 1 in gaps and place + 2 not in gaps
    if named:
        place = named[0]
    elif is_set_off and _is_header(top[place + 1 :], values, known):
        place += 1
    elif place == 0 and _is_data(top, values):
        return 0
    is_header = named or _is_header(top[place:], values, known)
    if not (is_header and _is_title(top[:place], width, place in gaps, values)):
        raise InputError(
            f"Line {lines[place].number} of {source} ('{', '.join(top[place])[:40]}') or a line "
            "above it could be a header, a title or data; give the header's line with "
            "--header-row, or 0 to read every line as data."
        )
    return lines[place].number


def find_values(lines: list[Line]) -> Values:
    """Return the labels, numbers and other short cells that repeat in a column."""
    counts = Counter[tuple[int, str]]()
    for row in {tuple(map(str.casefold, line.cells)) for line in lines}:
        short = [(i, pattern(cell)) for i, cell in enumerate(row) if cell and not has_prose([cell])]
        # Rows of names count half, as two headers may share a name.
        counts.update(short if are_names(list(row)) else 2 * short)
    return {value for value, count in counts.items() if count > 2 or value[1] in NO_VALUE}


def has_value(row: list[str], values: Values) -> bool:
    return any((index, pattern(cell)) in values for index, cell in enumerate(row))


def are_names(row: list[str]) -> bool:
    """Whether a row has no number and no sentence, but for a survey's questions."""
    others = [cell for cell in row if len(row) == 1 or not cell.endswith("?")]
    return not (any(map(NUMBER.fullmatch, others)) or has_prose(others))


def _is_header(rows: list[list[str]], values: Values, known: set[str]) -> bool:
    """Whether the first row has no value, and a known name or only names above a row of data."""
    cells = list(filter(None, rows[0]))
    if _is_numbering(cells) or (name_keys(cells) & known and not has_value(rows[0], values)):
        return True
    first, *second = (are_names(row) and not has_value(row, values) for row in rows[:2])
    return first and not any(second) and bool(cells[1:] or _LONE_NAME.fullmatch(cells[0]))


def _is_data(rows: list[list[str]], values: Values) -> bool:
    """Whether the first row has a value, or is one sentence and not the only question."""
    cells = list(filter(None, rows[0]))
    if _is_numbering(cells) or (has_text_name(cells) and not has_prose(cells)):
        return False
    questions = [row for row in rows if row[-1].endswith("?")]
    is_sentence = len(cells) == 1 and has_prose(cells) and questions != rows[:1]
    return is_sentence or has_value(rows[0], values) or any(map(NUMBER.fullmatch, cells))


def _is_numbering(cells: list[str]) -> bool:
    """pandas calls columns that have no names 0, 1 and so on."""
    return cells == list(map(str, range(len(cells))))


def _is_title(rows: list[list[str]], width: int, is_set_off: bool, values: Values) -> bool:
    """Whether the lines above a header are too few, and too unlike its rows, to be data."""
    title = [row for row in rows if not row[0].startswith("# ")]
    texts = title if width == 1 else list(filter(has_prose, title))
    others = [row for row in rows if not (is_set_off and _METADATA.fullmatch(row[0]))]
    return not (
        len(texts) > min(2, width) + 2 * is_set_off
        or any(len(row) > 1 and has_value(row, values) for row in others)
        or any(has_text_name(row) for row in title[:-1] if len(row) == 1)
    )
