"""Reading CSV files as people and spreadsheets really save them."""

import codecs
import csv
import io
import warnings
from collections.abc import Sequence
from pathlib import Path

from causalconcept.errors import InputError

_DELIMITERS = ",;\t|"
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_rows(path: str | Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row with the line that it starts on. Every cell stays text.

    The header is the first line with all the `required` names, in any case; titles above it,
    blank rows and repeats of it are skipped.
    """
    text = decode(Path(path).read_bytes())
    for delimiter in _DELIMITERS:
        lines = _split(text, delimiter, path)
        for index, (_, cells) in enumerate(lines):
            header = [cell.casefold() for cell in cells]
            if set(required) <= set(header):
                return _named(lines[index + 1 :], header, required, path)
    raise InputError(
        f"{path} has no header with the columns {' and '.join(required)}; save it as CSV with them."
    )


def decode(content: bytes) -> str:
    marked = [encoding for mark, encoding in _MARKS.items() if content.startswith(mark)]
    if not marked and b"\0" in content[:2]:
        marked = ["utf-16-be" if content[0] == 0 else "utf-16-le"]
    try:
        return content.decode(marked[0] if marked else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode(marked[0] if marked else "utf-8-sig", errors="replace")
    broken, beyond_ascii = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    # Windows-1252 is hardly ever valid UTF-8, so a file that mostly is has only been damaged.
    if not marked and beyond_ascii < 2 * broken:
        return content.decode("cp1252", errors="replace")
    warnings.warn(f"{broken} damaged characters were read as \ufffd.", stacklevel=2)
    return text


def _split(text: str, delimiter: str, path: str | Path) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    lines, start = [], 1
    try:
        for cells in reader:
            lines.append((start, [cell.strip() for cell in cells]))
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path} cannot be read from line {start}; close its quote.") from error
    return lines


def _named(
    lines: list[tuple[int, list[str]]], header: list[str], required: Sequence[str], path: str | Path
) -> list[tuple[int, dict[str, str]]]:
    for name in required:
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns called {name}; keep one.")
    rows = []
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} has more cells than the header; put quotes around a cell "
                "that holds the separator."
            )
        if any(cells) and [cell.casefold() for cell in cells] != header:
            rows.append((line, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))))
    return rows
