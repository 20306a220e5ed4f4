"""Data that was copied from a chat or a README: code fences, and tables drawn with bars."""

import re
from math import inf

from causalconcept.errors import InputError, warn
from causalconcept.reading.table import Line

_FENCE = re.compile(
    r"^ *(?:`{3,}|~{3,})(?: ?\{?\.?([\w-]+)(?:\}| \w+=.*)?)?[ \t\r]*$", re.MULTILINE
)
_RULE = re.compile(r"^ *\|?( *:?-+:? *\|)+( *:?-+:?)?[ \r]*$", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_DATA_LANGUAGES = ("csv", "tsv", "json", "jsonl")
_INTRODUCTION = 2000  # characters, at most, above a fence or a table, except in a .md file


def strip_fence(text: str, source: str) -> str:
    """Return what is inside a code fence around the data, on the same line numbers."""
    if not (opening := _FENCE.search(text, 0, _reach(text, source))):
        return text
    before = text[: opening.start()]
    introduced = (
        (opening[1] or "").lower() in _DATA_LANGUAGES
        or before.rstrip().endswith(":")
        or not source.lower().endswith(".txt")
    )
    # After an open quotation mark, the fence is part of a text.
    if before.count('"') % 2 or (before.strip() and not introduced):
        return text
    fences = list(_FENCE.finditer(text, opening.end()))
    outside = [fence for fence in fences[:9] if not text.count('"', 0, fence.start()) % 2]
    if len(outside) > 1:
        raise InputError(f"{source} has several Markdown code blocks; keep the one with the data.")
    if not fences and before.strip() and not opening[1]:
        return text
    start, end = fences[-1].span() if fences else (len(text), len(text))
    if before.strip() or text[end:].strip():
        warn(f"Only the code block in {source} was read; remove its fence to read the rest too.")
    return "\n" * before.count("\n") + text[opening.end() : start]


def table_lines(text: str, source: str) -> list[Line] | None:
    """Return the header and the rows of a table drawn with bars, or None if there is none."""
    rule = _RULE.search(text, 0, _reach(text, source))
    if not rule or text.count('"', 0, rule.start()) % 2:
        return None
    header = text.count("\n", 0, rule.start())
    lines = text.split("\n")
    if not header or "|" not in lines[header - 1]:
        return None
    if _RULE.search(text, rule.end()):
        raise InputError(f"{source} has several Markdown tables; keep the one with the data.")
    # After a blank line comes prose, in which a bar makes no row.
    end = next((place for place in range(header, len(lines)) if not lines[place].strip()), inf)
    return [
        Line(number, _cells(line))
        for number, line in enumerate(lines, 1)
        if number >= header and number != header + 1 and "|" in line
        if number <= end or line.lstrip().startswith("|")
    ]


def check_no_fence(lines: list[Line], source: str) -> None:
    """Refuse a table that has a fence for a row, as what lies around that would be read too."""
    for number, cells in lines:
        if len(cells) == 1 and "\n" not in cells[0] and _FENCE.match(cells[0]):
            raise InputError(
                f"Line {number} of {source} is a Markdown code fence; keep only the data inside it."
            )


def _reach(text: str, source: str) -> int:
    return len(text) if source.lower().endswith(".md") else _INTRODUCTION


def _cells(line: str) -> list[str]:
    cells = _BAR.split(line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]
