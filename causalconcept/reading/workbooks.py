"""Excel workbooks."""

import zipfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading import limits
from causalconcept.reading.headers import build_table
from causalconcept.reading.layout import Layout
from causalconcept.reading.table import TOP_ROWS, Line, Table, as_text, column_key


def read_workbook(path: Path, layout: Layout) -> Table:
    """Read the longest sheet that names a text column, or else the only one with cells."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()), path)
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {sheet.title: lines for sheet in book.worksheets if (lines := _lines(sheet))}
    named = [
        lines
        for lines in sheets.values()
        if any(_names_texts(line, layout) for line in lines[:TOP_ROWS])
    ]
    if not named and len(sheets) > 1:
        sheets = {title: lines for title, lines in sheets.items() if len(lines) > 1}
    if not named and len(sheets) > 1:
        raise InputError(
            f"The texts in {path} could be on the sheets {' or '.join(sheets)}; name their column "
            "with --text-column."
        )
    lines = max(named or sheets.values(), key=len, default=[])
    return build_table(lines, str(path), layout, ragged=True)


def _names_texts(line: Line, layout: Layout) -> bool:
    return any(column_key(cell) in layout.text_names for cell in line.cells)


def _lines(sheet: Any) -> list[Line]:
    # The size that a sheet states is often wrong.
    sheet.reset_dimensions()
    lines = (Line(number, _cells(row)) for number, row in enumerate(sheet.iter_rows(), 1))
    filled = (line for line in lines if any(map(as_text, line.cells)))
    return list(islice(filled, limits.MAX_ROWS + TOP_ROWS))


def _cells(row: Iterable[Any]) -> list[Any]:
    from openpyxl.utils.escape import unescape

    return [unescape(cell.value) if isinstance(cell.value, str) else cell.value for cell in row]
