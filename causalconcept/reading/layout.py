"""What is known about a table's layout before it is read, and the shape of its rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from causalconcept.reading.columns import LABEL_NAMES, TEXT_NAMES
from causalconcept.reading.table import TOP_ROWS, Line, column_key


@dataclass(frozen=True)
class Layout:
    """The names to expect in the header, and what the user said. Names are `column_key`s."""

    text_names: Collection[str] = TEXT_NAMES
    other_names: Collection[str] = (*LABEL_NAMES, "id", "stars", "rating", "score")
    header_row: int | None = None  # its line from 1, or 0 if there is none
    delimiter: str | None = None  # empty for one column

    def known_names(self, cells: Sequence[str]) -> int:
        """Count the kinds of name in a row: one for the texts, and one for another column."""
        keys = {column_key(cell[:200]) for cell in cells}
        return sum(not keys.isdisjoint(names) for names in (self.text_names, self.other_names))

    def surely_names_texts(self, cells: Sequence[str]) -> bool:
        """Whether a cell is `text` or the name asked for, as "Review" could be a title."""
        sure = {"text"} if "text" in self.text_names else set(self.text_names)
        return any(column_key(cell[:200]) in sure for cell in cells)


def usual_width(lines: Sequence[Line]) -> int:
    """Return the commonest number of cells, away from any titles."""
    return commonest([len(line.cells) for line in lines[:TOP_ROWS]])


def commonest(counts: list[int]) -> int:
    """Return the commonest of the lower half, where no title is."""
    lower = Counter(counts[len(counts) // 2 :])
    return max(lower, key=lambda count: (lower[count], count))
