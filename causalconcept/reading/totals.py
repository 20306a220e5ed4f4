"""The rows of sums and means that a spreadsheet has below its data."""

import re

from causalconcept.errors import warn
from causalconcept.reading.columns import PROSE_WORDS, count_words
from causalconcept.reading.table import Line, as_text

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|count|(average|avg|mean|median)):?")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)? ?%?")
_MOST_TOTALS = 5
_FEWEST_SUMMED = 5  # rows, as fewer often add up by chance


def without_totals(lines: list[Line], source: str) -> list[Line]:
    """Leave out the last rows if they sum up the others, with a warning."""
    for place in range(max(2, len(lines) - _MOST_TOTALS), len(lines)):
        above = lines[:place]
        if all(_sums_up(line, above) for line in lines[place:]):
            warn(
                f"From line {lines[place].number} on, {source} was read as totals and left out; "
                "if that is a text, move it above the last rows."
            )
            return above
    return lines


def _sums_up(line: Line, above: list[Line]) -> bool:
    cells = list(map(as_text, line.cells))
    numbers = {index: cell for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell)}
    words = [cell for index, cell in enumerate(cells) if cell and index not in numbers]
    if len(cells) < 2 or len(words) > 1 or count_words("".join(words)) >= PROSE_WORDS:
        return False
    name = _TOTAL.fullmatch("".join(words))
    if name and not name[3]:
        return True
    columns = {
        index: [as_text(row[index]) for _, row in above if index < len(row)] for index in numbers
    }
    new = [index for index in numbers if numbers[index] not in columns[index]]
    # "Average" is also a review, which has a label like any other.
    if name:
        return bool(new) and len(new) == len(numbers)
    return len(above) >= _FEWEST_SUMMED and any(
        _is_sum(numbers[index], columns[index]) for index in new
    )


def _is_sum(total: str, cells: list[str]) -> bool:
    """A sum that is just the next number could be a label or an id."""
    numbers = [int(cell) for cell in cells if re.fullmatch(r"-?\d{1,9}", cell)]
    return total == str(sum(numbers)) and sum(numbers) > max(numbers, default=0) + 1
