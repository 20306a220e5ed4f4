"""Reading data that was copied from a chat or a README: code fences and Markdown pipe tables."""

import re
from dataclasses import replace

from causalconcept.errors import InputError
from causalconcept.reading.headers import build_table
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.quoting import QUOTED_CELL
from causalconcept.reading.table import Line, RawTable, listed

_FENCE = re.compile(r" *(`{3,}|~{3,})( ?\{?\.?[\w-]+(\}| \w+=.*)?)?\s*")
_SEPARATOR_ROW = re.compile(r" *\|?( *:?-+:? *\|)+( *:?-+:?)? *")
_LIKE_A_ROW = re.compile(r"^\||\t|\|.*\||(\| ?|[,;])[\w-]*$(?<![,;])")
_PROSE_LINES = 3  # at most, around the data, except in a .md file


def strip_fence(text: str, source: str) -> tuple[str, tuple[str, ...]]:
    """Return a code fence's content with its line numbers kept, and a note on any skipped prose."""
    if not ("```" in text or "~~~" in text) or not (fences := _find_lines(_FENCE, text)):
        return text, ()
    if len(fences) > 2:
        raise InputError(
            f"{source} has several Markdown code blocks; keep the one with the data, or pass "
            "--delimiter none to read each line as a text."
        )
    lines = text.split("\n")
    start, end = (*fences, len(lines))[:2]
    inside = lines[start + 1 : end]
    notes = _skip_prose(lines[:start] + lines[end + 1 :], len(inside), source)
    return "\n" * (start + 1) + "\n".join(inside), notes


def read_pipe_table(text: str, source: str, options: ReadOptions) -> RawTable | None:
    """Read a Markdown pipe table, or return None if there is none."""
    separators = _find_lines(_SEPARATOR_ROW, text) if "|" in text else []
    lines = text.split("\n") if separators else []
    if not separators or "|" not in (header := lines[separators[0] - 1]):
        return None
    # If the header starts with a pipe, so must every row.
    is_row = re.compile(r"\s*\|" if header.lstrip().startswith("|") else r".*\|").match
    rows = [
        Line(n + 1, _cells(line))
        for n, line in enumerate(lines)
        if is_row(line) and n not in separators
    ]
    if rows[0].number != separators[0] or any(
        _cells(lines[n - 1]) != _cells(header) for n in separators
    ):
        raise InputError(f"{source} has several Markdown tables; give them all one header.")
    notes = _skip_prose([line for line in lines if not is_row(line)], len(rows), source)
    table = build_table(rows, source, replace(options, header_row=separators[0]))
    return replace(table, notes=table.notes + notes)


def _find_lines(pattern: re.Pattern[str], text: str) -> list[int]:
    """The indices of the lines that match, outside quoted cells."""
    outside = QUOTED_CELL.sub(lambda cell: '"' + '\n"' * cell[0].count("\n"), text)
    return [index for index, line in enumerate(outside.split("\n")) if pattern.fullmatch(line)]


def _skip_prose(lines: list[str], rows: int, source: str) -> tuple[str, ...]:
    """Return a note on the lines around the data, and refuse them if they could be data too."""
    lines = [line.strip() for line in lines if line.strip()]
    few = source.lower().endswith(".md") or len(lines) <= min(_PROSE_LINES, rows - 1)
    if not few or any(map(_LIKE_A_ROW.search, lines)):
        raise InputError(
            f"{source} has lines that could be data outside its Markdown table or code fence; "
            "remove those or the Markdown, or pass --delimiter none to read each line as a text."
        )
    return (f"skipping the prose {listed(lines, ', ', 3)}",) if lines else ()


def _cells(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]
