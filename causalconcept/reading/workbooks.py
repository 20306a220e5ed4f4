"""Reading Excel workbooks."""

import re
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading import limits
from causalconcept.reading.columns import COMMON_NAMES, name_keys
from causalconcept.reading.header_search import HEADER_ROWS
from causalconcept.reading.headers import build_table
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.table import Line, RawTable, as_text, concatenate, has_prose, listed

_NOTES = re.compile(
    r"(?i)\b(notes?|read ?me|about|info|instructions|legend|code ?book|summary|metadata)\b"
)
_NOTES_ROWS = 50  # at most


class Uncalculated(str):
    """The address of a formula without a cached value, as libraries such as openpyxl write them."""


def read_workbook(path: Path, options: ReadOptions) -> RawTable:
    """Read the sheets that `options` names, or else the only one that holds texts."""
    with zipfile.ZipFile(path) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()), path)
    sheets = _read_sheets(path)
    if unknown := [name for name in options.sheet or () if name not in sheets]:
        raise InputError(f"{path} has no sheet '{unknown[0]}'; choose {listed(list(sheets))}.")
    filled = [title for title, lines in sheets.items() if lines] or list(sheets)[:1]
    found = [title for title in filled if not _is_notes(title, sheets[title], options)] or filled
    if len(found) > 1 and not options.sheet:
        raise InputError(
            f"{path} could have texts on the sheets {listed(found, ' and ')}; name each one to "
            "read with --sheet."
        )
    chosen = list(options.sheet or found)
    table = concatenate(
        {t: build_table(sheets[t], str(path), options, ragged=True) for t in chosen}
    )
    others = [title for title in filled if title not in chosen]
    notes = [f"from the sheet {listed(chosen, ' and ')} and not {listed(others)}"] * bool(others)
    return replace(table, notes=(*notes, *table.notes))


def _is_notes(title: str, lines: list[Line], options: ReadOptions) -> bool:
    """Whether a sheet is short and either named like notes, or has no header and little prose."""
    rows = [list(filter(None, line.cells)) for line in lines] or [[""]]
    known = COMMON_NAMES | name_keys([options.text_column or ""])
    headers = [row for row in rows[:-1] if len(name_keys(row) & known) >= min(2, len(row))]
    if len(rows) > _NOTES_ROWS or any("text" in name_keys(row) for row in headers):
        return False
    if _NOTES.search(title) or _NOTES.fullmatch(rows[0][0]):
        return True
    return not headers and sum(len(row) for row in rows if has_prose(row)) <= 3


def _read_sheets(path: Path) -> dict[str, list[Line]]:
    from openpyxl import load_workbook

    # openpyxl gives either the formulas or their saved values.
    with (
        closing(load_workbook(path, read_only=True)) as book,
        closing(load_workbook(path, read_only=True, data_only=True)) as values,
    ):
        return {sheet.title: _lines(sheet, values[sheet.title]) for sheet in book.worksheets}


def _lines(sheet: Any, values: Any) -> list[Line]:
    # A sheet's stored dimensions are often wrong.
    sheet.reset_dimensions()
    values.reset_dimensions()
    saved = enumerate(values.iter_rows(), 1)
    lines: list[Line] = []
    for number, row in enumerate(sheet.iter_rows(), 1):
        results = row
        if any(cell.data_type == "f" for cell in row):
            results = next(cells for row_number, cells in saved if row_number == number)
        if any(cells := list(map(_cell, row, results))):
            lines.append(Line(number, cells))
            limits.check_rows(len(lines) - HEADER_ROWS, f"The sheet '{sheet.title}'")
    return lines


def _cell(written: Any, result: Any) -> str:
    from openpyxl.utils.escape import unescape

    # A formula that gives an empty text has the type "str".
    if written.data_type == "f" and result.value is None and result.data_type != "str":
        return Uncalculated(written.coordinate)
    return as_text(unescape(result.value) if isinstance(result.value, str) else result.value)
