"""Data that was copied from a chat or a README: code fences, and tables drawn with bars."""

import re
from itertools import accumulate, pairwise

from causalconcept.errors import InputError
from causalconcept.reading.table import Line, listed

_FENCE = r"^ *(?:`{3,}|~{3,})(?: ?\{?\.?[\w-]+(?:\}| \w+=.*)?)?[ \t]*$"
_RULE = r"^ *\|?(?: *:?-+:? *\|)+(?: *:?-+:?)? *$"
_QUOTED_CELL = r'(?<![^\n,;\t|])"[^"]*(?:""[^"]*)*"(?![^\n,;\t|])'
_BAR = re.compile(r"(?<!\\)\|")
_PROSE_LINES = 3  # at most, around the data, except in a .md file


def strip_fence(text: str, source: str) -> tuple[str, tuple[str, ...]]:
    """Return what is inside a code fence, on the same line numbers, and a note on the rest."""
    if not ("```" in text or "~~~" in text) or not (fences := _find_lines(_FENCE, text)):
        return text, ()
    lines = text.split("\n")
    start, end = (*fences, len(lines))[:2]
    if len(fences) > 2:
        raise InputError(
            f"{source} has several Markdown code blocks; keep the one with the data, or pass "
            "--delimiter none to read each line as a text."
        )
    inside = lines[start + 1 : end]
    notes = _skip_prose(lines[:start] + lines[end + 1 :], len(inside), source)
    return "\n" * (start + 1) + "\n".join(inside), notes


def find_table(text: str, source: str) -> tuple[list[Line], tuple[str, ...]] | None:
    """Return the rows of a table drawn with bars and a note on the rest, or None for no table."""
    if "|" not in text or not (rules := _find_lines(_RULE, text)):
        return None
    lines = text.split("\n")
    headers = [lines[rule - 1] for rule in rules]
    if "|" not in headers[0]:
        return None
    # Where the rows start with a bar, one inside a sentence makes no row.
    is_row = re.compile(r"\s*\|" if headers[0].lstrip().startswith("|") else r".*\|").match
    rows = [
        Line(n + 1, _cells(line)) for n, line in enumerate(lines) if is_row(line) and n not in rules
    ]
    if rows[0].number != rules[0] or len({tuple(_cells(header)) for header in headers}) > 1:
        raise InputError(f"{source} has several Markdown tables; give them all one header.")
    return rows, _skip_prose([line for line in lines if not is_row(line)], len(rows), source)


def _find_lines(pattern: str, text: str) -> list[int]:
    """The places of the lines that match, but for those inside a quoted cell."""
    matches = re.finditer(f"{_QUOTED_CELL}|({pattern})", text, re.MULTILINE)
    starts = [0, *(match.start() for match in matches if match[1])]
    return list(accumulate(text.count("\n", *span) for span in pairwise(starts)))


def _skip_prose(lines: list[str], rows: int, source: str) -> tuple[str, ...]:
    """Refuse lines around the data that could be data too."""
    lines = [line.strip() for line in lines if line.strip()]
    few = source.lower().endswith(".md") or len(lines) <= min(_PROSE_LINES, rows - 1)
    if not few or any(
        re.search(r"^\||\t|\|.*\||(\| ?|[,;])[\w-]*$(?<![,;])", line) for line in lines
    ):
        raise InputError(
            f"{source} has lines that could be data outside its Markdown table or code fence; "
            "remove those or the Markdown, or pass --delimiter none to read each line as a text."
        )
    return (f"skipping the prose {listed(lines, ', ', 3)}",) if lines else ()


def _cells(line: str) -> list[str]:
    cells = _BAR.split(line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]
