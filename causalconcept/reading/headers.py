"""Parting the rows of a delimited file or a sheet from its title, headers and totals."""

import re
from bisect import bisect
from collections import Counter
from math import isclose

from causalconcept.errors import InputError, warn
from causalconcept.reading.choice import Choice
from causalconcept.reading.header_search import (
    NUMBER,
    find_header,
    has_name,
    is_novel,
    names_both,
    names_texts,
)
from causalconcept.reading.table import TOP_ROWS, Line, Table, column_key, has_prose, listed, usual

_TOTAL = re.compile(r"(?i)(((grand |sub)?totals?|sum|summe|итого|count|average|avg|mean):?)?")
_AMOUNT = re.compile(r"-?\d+([.,]\d+)?")


def build_table(lines: list[Line], source: str, choice: Choice, ragged: bool = False) -> Table:
    """Return every row of data, with notes on the lines that are none.

    Args:
        lines: The rows that are not blank.
        source: The file's name, for messages.
        choice: What the user said.
        ragged: Whether rows may differ in length, as a sheet's do.
    """
    if not (filled := [line for line in lines if any(line.cells)]):
        return Table([], [])
    if choice.header_row is None:
        place, has_header = find_header(filled, source, choice)
    else:
        place = sum(line.number < choice.header_row for line in filled[:-1])
        if (has_header := choice.header_row > 0) and filled[place].number != choice.header_row:
            raise InputError(
                f"No row starts at line {choice.header_row} of {source}; correct --header-row."
            )
    top = filled[: place + has_header]
    number, header = top[-1] if top else Line(0, [])
    below = [line for line in lines if line.number > number]
    body, repeats = below, list[Line]()
    if choice.header_row != 0:
        body, repeats = _without_repeats(below, top)
        _check_one_table(body, Line(number, header), repeats, source, choice)
    end = _start_of_totals([line.cells for line in body])
    notes = [f"with the header at line {number}"] * (number > 1) + [
        f"skipping the {kind} {listed([', '.join(filter(None, c)) for _, c in skipped], ', ', 3)}"
        for kind, skipped in (("title", top[:-1]), ("repeated", repeats), ("totals", body[end:]))
        if skipped
    ]
    rows, numbers = [line.cells for line in body[:end]], [line.number for line in body[:end]]
    if header and not ragged and _has_row_names(header, rows):
        header = ["", *header]
    width = len(header) or (max if ragged else usual)(list(map(len, rows)))
    if not ragged:
        _check_width(body[:end], width, "the header" if header else "the other rows", source)
    names = header or [str(index + 1) for index in range(width)]
    return Table(names, rows, has_header, numbers, notes=tuple(notes))


def _without_repeats(lines: list[Line], top: list[Line]) -> tuple[list[Line], list[Line]]:
    """Files that were joined repeat their header, and the title above it."""
    repeats: set[int] = set()
    keys = [_key(line) for line in top]
    for place, line in enumerate(lines if top else ()):
        if _key(line) == keys[-1]:
            above = lines[max(0, place + 1 - len(top)) : place + 1]
            repeats |= {other.number for other in above if _key(other) in keys}
    body = [line for line in lines if line.number not in repeats]
    return body, [line for line in lines if line.number in repeats]


def _key(line: Line) -> str:
    """In one column, "Review" under "review" could be a text."""
    key = "\0".join(line.cells).rstrip("\0")
    return key.casefold() if "\0" in key else key


def _check_one_table(
    body: list[Line], header: Line, repeats: list[Line], source: str, choice: Choice
) -> None:
    """Refuse a row that could be the header or the title of another table."""
    names = set(map(column_key, header.cells)) - {""}
    numbers = [line.number for line in body]
    last_rows = {bisect(numbers, line.number) - 1 for line in repeats}
    counts = Counter(cell for row in {tuple(line.cells) for line in body} for cell in row)
    top = [line.cells for line in body[:TOP_ROWS]]
    for place, (number, cells) in enumerate(body):
        row = list(filter(None, cells))
        doubtful = len(row) == 1 < len(names) and place in last_rows
        if len(row) == 1:
            # The other table may have another separator.
            row = re.split("[;\t|]|,(?! )", row[0].replace('"', ""))
        others = [cell for cell in row if cell not in header.cells]
        if not doubtful and (any(map(NUMBER.fullmatch, others)) or has_prose(others)):
            continue
        named = len(names & set(map(column_key, row))) > 1 or names_both(row, choice)
        if len(cells) == 1:
            doubtful |= has_name(cells) if names else names_texts(cells, choice)
        elif len(row) > 1 and all(counts[cell] == 1 for cell in row):
            doubtful |= has_name(row) or (place > 3 and is_novel(cells, top[:place]))
        if named or (doubtful and choice.header_row is None):
            raise InputError(
                f"Line {number} of {source} ('{', '.join(row)[:40]}') seems to start another "
                "table; give every table the same header and title, or if it is data, pass "
                f"--header-row {0 if named else header.number}."
            )


def _check_width(body: list[Line], width: int, others: str, source: str) -> None:
    if long := [number for number, cells in body if any(cells[width:])]:
        raise InputError(
            f"Line {long[0]} of {source} has more cells than {others}; put quotation marks "
            "around a text that holds the separator, or name the separator with --delimiter."
        )
    if short := [number for number, cells in body if len(cells) < width]:
        warn(
            f"{len(short)} of the rows of {source} have fewer cells than {others}, first at line "
            f"{short[0]}; the missing cells were read as empty."
        )


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table gives the column of row names no heading, not even an empty one."""
    return (
        all(len(row) == len(header) + 1 and row[0].isdecimal() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1] for row in rows)
        # Under a heading for ids, it is rather a text that holds the separator in every row.
        and not re.search(r"(id|index|no|number)$", column_key(header[0]))
    )


def _start_of_totals(rows: list[list[str]]) -> int:
    places = range(max(2, len(rows) - 5), len(rows))
    return next((p for p in places if all(_sums_up(r, rows[:p]) for r in rows[p:])), len(rows))


def _sums_up(row: list[str], above: list[list[str]]) -> bool:
    """Whether its numbers are sums, means or counts. "Average" is also a review with a label."""
    if not _TOTAL.fullmatch("".join(cell for cell in row if not _AMOUNT.fullmatch(cell))):
        return False
    is_new = False
    for index, cell in enumerate(row):
        for total in _amounts([cell]):
            values = _amounts([other[index] for other in above if index < len(other)]) or [0]
            results = (sum(values), sum(values) / len(values), len(above))
            if not any(isclose(total, result, abs_tol=0.05) for result in results):
                return False
            is_new |= total not in values and (total % 1 > 0 or total > max(values) + 1)
    return is_new


def _amounts(cells: list[str]) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in cells if _AMOUNT.fullmatch(cell)]
