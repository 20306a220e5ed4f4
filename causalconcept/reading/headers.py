"""Separating the data rows of a delimited file or sheet from titles, headers and totals."""

import re

from causalconcept.errors import InputError, warn
from causalconcept.reading.columns import COMMON_NAMES, has_text_name, name_keys
from causalconcept.reading.header_search import (
    Values,
    find_header,
    find_values,
    has_value,
    is_header_like,
)
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.table import NUMBER, Line, RawTable, common_width, listed

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|итого|count|average|mean):?")
_MAX_HEADERS = 3


def build_table(
    lines: list[Line], source: str, options: ReadOptions, ragged: bool = False
) -> RawTable:
    """Return a table of the data rows, with notes on the lines that were skipped.

    Args:
        lines: The rows that are not blank.
        source: The file's name, for messages.
        options: The user's data options.
        ragged: Whether rows may differ in length, as a sheet's do.
    """
    if not (filled := [Line(number, _trim(cells)) for number, cells in lines if any(cells)]):
        return RawTable([], [])
    values = find_values(filled)
    if (start := options.header_row) is None:
        start = find_header(filled, values, source, options)
    elif start and start not in dict(filled):
        raise InputError(f"No row starts at line {start} of {source}; correct --header-row.")
    top = [line for line in filled if line.number <= start]
    header = dict(lines).get(start, [])
    below = [line for line in lines if line.number > start]
    body, repeats = _without_repeats(below, top, source, options)
    totals: list[Line] = []
    while body and _is_total(body[-1].cells, body[:-1]):
        totals.insert(0, body.pop())
    if options.header_row != 0:
        _check_one_table(body, Line(start, header), values, source, options)
    rows = [line.cells for line in body]
    if options.header_row and not ragged and _has_row_names(header, rows):
        header = ["", *header]
    width = len(header) or (max if ragged else common_width)([len(line.cells) for line in lines])
    if not ragged:
        _check_width(body, width, "the header" if header else "the other rows", source)
    is_obvious = start == 0 or (start == 1 and has_text_name(header))
    notes = [] if is_obvious else [f"with the header at line {start}"]
    for kind, skipped in (("title", top[:-1]), ("repeated", repeats), ("totals", totals)):
        if shown := [", ".join(filter(None, line.cells)) for line in skipped]:
            notes.append(f"skipping the {kind} {listed(shown, ', ', 3)}")
    names = header or [str(index + 1) for index in range(width)]
    return RawTable(names, rows, bool(header), [line.number for line in body], notes=tuple(notes))


def _trim(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _without_repeats(
    lines: list[Line], top: list[Line], source: str, options: ReadOptions
) -> tuple[list[Line], list[Line]]:
    """Return the rows, and separately the headers and titles that concatenated files repeat."""
    keys = list(map(_key, top))
    body, repeats = list[Line](), list[Line]()
    for line in lines:
        body.append(line)
        if keys and _key(line) == keys[-1]:
            for key in reversed(keys):
                if body and _key(body[-1]) == key:
                    repeats.append(body.pop())
            could_be_title = body and sum(map(bool, body[-1].cells)) == 1 < len(keys[-1])
            if could_be_title and options.header_row is None:
                raise _another_table(body[-1], source, top[-1].number)
    return body, sorted(repeats)


def _key(line: Line) -> list[str]:
    """Normalise a row for comparison. A lone cell keeps its case, as "Review" could be a text."""
    cells = _trim(line.cells)
    return cells if len(cells) == 1 else list(map(str.casefold, cells))


def _is_total(row: list[str], above: list[Line]) -> bool:
    """Whether a row is a totals footer. If a row above has the same number, it is data."""
    amounts = {(index, cell) for index, cell in enumerate(row) if NUMBER.fullmatch(cell)}
    name = " ".join(cell for cell in row if cell and not NUMBER.fullmatch(cell))
    if not amounts or not (_TOTAL.fullmatch(name) or name == row[0] == ""):
        return False
    return all(amounts.isdisjoint(enumerate(line.cells)) for line in above)


def _check_one_table(
    body: list[Line], header: Line, values: Values, source: str, options: ReadOptions
) -> None:
    """Refuse a row that is a second table's header or, without --header-row, might be one."""
    names = name_keys(header.cells) | COMMON_NAMES
    # If many rows have unique short cells, such as authors, one more is no sign of a header.
    odd = sum(not has_value(line.cells, values) for line in body if all(line.cells[:2]))
    is_labelled = odd <= _MAX_HEADERS and 2 * odd < len(body)
    for line in body:
        if not is_header_like([cell for cell in line.cells if cell not in header.cells]):
            continue
        if len(names & name_keys(line.cells)) > 1:
            raise _another_table(line, source, 0)
        is_lone = sum(map(bool, line.cells)) <= 1
        is_new = is_lone or not has_value(line.cells, values)
        is_doubtful = is_new and (has_text_name(line.cells) or (is_labelled and not is_lone))
        if is_doubtful and options.header_row is None:
            raise _another_table(line, source, header.number)


def _another_table(line: Line, source: str, header_row: int) -> InputError:
    return InputError(
        f"Line {line.number} of {source} ('{', '.join(_trim(line.cells))[:40]}') seems to start "
        "another table; give every table the same header and title, or if it is data, pass "
        f"--header-row {header_row}."
    )


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with a row number that has no heading, as R's write.table gives."""
    is_wider = all(len(row) == len(header) + 1 and row[0].isdecimal() for row in rows)
    return is_wider and any(row[-1] for row in rows)


def _check_width(body: list[Line], width: int, others: str, source: str) -> None:
    if long := [number for number, cells in body if any(cells[width:])]:
        raise InputError(
            f"Line {long[0]} of {source} has more cells than {others}; quote a text that holds the "
            "separator, name the separator with --delimiter, or if R numbered the rows, give the "
            "header's line with --header-row."
        )
    if short := [number for number, cells in body if len(cells) < width]:
        warn(
            f"{len(short)} of the rows of {source} have fewer cells than {others}, first at line "
            f"{short[0]}; the missing cells were read as empty."
        )
