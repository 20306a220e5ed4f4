"""Parting a table's header from its rows."""

import re

from causalconcept.errors import InputError
from causalconcept.reading.columns import is_regular
from causalconcept.reading.header_search import find_header
from causalconcept.reading.layout import Layout, usual_width
from causalconcept.reading.table import TOP_ROWS, Line, Table, as_text, column_key
from causalconcept.reading.totals import without_totals


def build_table(lines: list[Line], source: str, layout: Layout, ragged: bool = False) -> Table:
    """Part the header from the rows. Only if `ragged` may a row be wider than the header."""
    header, body = split_header(lines, source, layout, ragged)
    rows = [line.cells for line in without_totals(body, source)]
    if header is None:
        width = max(map(len, rows), default=0)
        return Table([str(number + 1) for number in range(width)], rows, has_header=False)
    return Table(list(map(as_text, header.cells)), rows, header_line=header.number)


def split_header(
    lines: list[Line], source: str, layout: Layout, ragged: bool = False
) -> tuple[Line | None, list[Line]]:
    """Return the header, if there is one, and the rows below it without repeats of it."""
    if not lines:
        return None, []
    names_texts = layout.surely_names_texts(list(map(as_text, lines[0].cells)))
    if layout.header_row is None and names_texts and _has_row_names(lines[0], lines[1:TOP_ROWS]):
        place, is_header = 0, True
    elif layout.header_row is None:
        place, is_header = find_header(lines, source, layout)
    else:
        numbers = (place for place, line in enumerate(lines) if line.number >= layout.header_row)
        place, is_header = next(numbers, -1), layout.header_row > 0
        if is_header and lines[place].number != layout.header_row:
            raise InputError(
                f"No row starts at line {layout.header_row} of {source}; correct --header-row."
            )
    header, body = lines[place], lines[place + is_header :]
    if is_header and len(header.cells) > 1:
        # Files that were joined repeat their header.
        keys = list(map(column_key, header.cells))
        body = [line for line in body if not _repeats(line, keys)]
    if is_header and _has_row_names(header, body[:TOP_ROWS]):
        header = Line(header.number, ["", *header.cells])
    if not ragged and body:
        width = len(header.cells) if is_header else usual_width(body)
        _check_width(body, width, "the header" if is_header else "the other rows", source)
    return header if is_header else None, body


def _repeats(line: Line, keys: list[str]) -> bool:
    return len(line.cells) == len(keys) and all(
        len(str(cell)) < len(key) + 20 and column_key(cell) == key
        for cell, key in zip(line.cells, keys, strict=True)
    )


def _has_row_names(header: Line, body: list[Line]) -> bool:
    """R's write.table gives the column of row names no heading, not even an empty one."""
    names = {as_text(line.cells[0]) for line in body}
    # Under a heading for ids, it is rather a text that holds the separator in every row.
    heads_ids = re.search(r"(id|index|no|number|label)$", column_key(header.cells[0]))
    return (
        len(names) == len(body) > 0
        and all(len(line.cells) == len(header.cells) + 1 for line in body)
        and any(as_text(line.cells[-1]) for line in body)
        and all(re.fullmatch(r"\S*\d", name) for name in names)
        and not (heads_ids and not is_regular([as_text(line.cells[1]) for line in body]))
    )


def _check_width(body: list[Line], width: int, others: str, source: str) -> None:
    for number, cells in body:
        if any(map(as_text, cells[width:])):
            raise InputError(
                f"Line {number} of {source} has more cells than {others}; put quotation marks "
                "around a text that holds the separator, or name the separator with --delimiter."
            )
