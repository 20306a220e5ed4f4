"""Finding the header of a delimited file or a sheet: below titles, or not there at all."""

import re

from causalconcept.errors import warn
from causalconcept.reading.columns import PROSE_WORDS, count_words, is_regular
from causalconcept.reading.layout import Layout, commonest
from causalconcept.reading.table import NO_VALUE, TOP_ROWS, Line, as_text, column_key, pattern

_TITLE_ROWS = 30  # at most, above a header of unknown names
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_IDENTIFIER = re.compile(r"[a-z_\d]+|\w+[_\d]\w*")
_HEADING = re.compile(
    r"(?i).*\b(text|review|comment|feedback|answer|response|opinion|message|description|note"
    r"|remark|sentence|content|body|title|summary|post|tweet|question|input)s?:?"
)


class _TopRows:
    """The first rows of a file, and how each compares with those below it."""

    def __init__(self, lines: list[Line]) -> None:
        self.lengths = [len(line.cells) for line in lines[:TOP_ROWS]]
        width = max(self.lengths)
        self.rows = [
            [as_text(cell)[:200] for cell in line.cells] + [""] * (width - len(line.cells))
            for line in lines[:TOP_ROWS]
        ]
        self.filled = [sum(map(bool, row)) for row in self.rows]
        self.usual, self.usual_length = commonest(self.filled), commonest(self.lengths)
        lower = self.rows[len(self.rows) // 2 :]
        self.text_column = max(
            range(width),
            key=lambda index: (
                sum(count_words(row[index]) for row in lower),
                len({row[index] for row in lower if count_words(row[index])}),
            ),
        )

    def spans_table(self, place: int) -> bool:
        """Whether a row is too wide for a title. An index column has no heading."""
        row = self.rows[place]
        return self.filled[place] >= min(self.usual, 2) or (not row[0] and any(row[1:]))

    def below(self, place: int, index: int) -> list[str]:
        row = self.rows[place]
        return [other[index] for other in self.rows[place + 1 :] if other[index] and other != row]

    def is_prose(self, place: int) -> bool:
        return count_words(self.rows[place][self.text_column]) >= PROSE_WORDS

    def has_number(self, place: int) -> bool:
        return any(map(_NUMBER.fullmatch, self.rows[place]))

    def resembles_data(self, place: int) -> bool:
        """Whether one of its cells is like a label or a number further down the same column."""
        return any(
            pattern(cell) in map(pattern, self.below(place, index))
            for index, cell in enumerate(self.rows[place])
            if cell and index != self.text_column
        )

    def heads_numbers(self, place: int) -> bool:
        """Whether it has a word above a column of numbers or dates, and nothing of a data row."""
        return not self.resembles_data(place) and any(
            cell.casefold() not in NO_VALUE
            and not _NUMBER.fullmatch(cell)
            and (below := [c for c in self.below(place, index) if c.casefold() not in NO_VALUE])
            and all(map(_NUMBER.fullmatch, below))
            for index, cell in enumerate(self.rows[place])
        )

    def heads_labels(self, place: int) -> bool:
        """Whether it has a short name above the texts, and a new value above repeated ones."""
        return not (self.is_prose(place) or self.resembles_data(place)) and any(
            cell and is_regular(self.below(place, index))
            for index, cell in enumerate(self.rows[place])
        )

    def reads_as_heading(self, place: int) -> bool:
        """Whether the cell above the texts is worded as a heading, where nothing else tells."""
        name = self.rows[place][self.text_column]
        words = count_words(name)
        if re.fullmatch(r"[^.!]{,120}\?", name):
            # A survey's question.
            return not any(cell.endswith("?") for cell in self.below(place, self.text_column))
        if name.endswith((".", "!", "?")) or words > 2 * PROSE_WORDS:
            return False
        styled = name.istitle() or name.isupper() or "".join(self.rows[place]).islower()
        return words < 2 or bool(_HEADING.fullmatch(name)) or (words == 2 and styled)

    def counts_columns(self, place: int) -> bool:
        """Whether it is 0, 1 and so on, as pandas calls columns that have no names."""
        cells = [cell for cell in self.rows[place] if cell]
        return bool(cells) and cells == [str(number) for number in range(len(cells))]


def find_header(lines: list[Line], source: str, layout: Layout) -> tuple[int, bool]:
    """Return the place of the table's first row, and whether that is a header."""
    top = _TopRows(lines)
    if (place := _named_header(top, layout)) is not None:
        return place, True
    wide = [
        place
        for place in range(len(top.rows))
        if top.spans_table(place) and (top.filled[place] >= top.usual - 1 or top.usual < 4)
    ]
    first = wide[0]
    if top.counts_columns(first):
        return first, True
    above: list[bool] = []  # for each row so far, whether it resembles data
    found = None
    for place in wide[:_TITLE_ROWS]:
        after_gap = _follows_gap(lines, place)
        if top.heads_numbers(place) and (2 * sum(above) <= len(above) or after_gap):
            return place, True
        if top.heads_labels(place) and not any(above) and not top.has_number(place):
            found = place
        above.append(top.resembles_data(place))
    if found is not None:
        if found != first:
            _warn_of_doubt(lines[found], source, "the header, and the rows above as titles", 0)
        return found, True
    if top.usual == 1:
        # A title, a blank line, and a name that no text would be.
        for place in range(1, min(5, len(lines) - 1)):
            name = top.rows[place][top.text_column]
            if _follows_gap(lines, place) and _IDENTIFIER.fullmatch(name):
                _warn_of_doubt(lines[place], source, "the header, and the rows above as titles", 0)
                return place, True
    is_data = top.resembles_data(first)
    is_header = not is_data and top.reads_as_heading(first)
    if is_header and not _IDENTIFIER.fullmatch(top.rows[first][top.text_column]):
        _warn_of_doubt(lines[first], source, "the header and not as a text", 0)
    elif not is_header and (first or not is_data):
        _warn_of_doubt(lines[first], source, "the first text, under no header", lines[0].number)
    return first, is_header


def _follows_gap(lines: list[Line], place: int) -> bool:
    return place > 0 and lines[place].number > lines[place - 1].number + 1


def _named_header(top: _TopRows, layout: Layout) -> int | None:
    """Return the row that best names the columns. A title or a text may hold such a name too."""
    if top.usual == 1 and top.usual_length == 1:
        alone = [(place, row) for place, row in enumerate(top.rows) if top.filled[place] == 1]
        sure = (place for place, row in alone[:_TITLE_ROWS] if layout.surely_names_texts(row))
        likely = (place for place, row in alone[:4] if column_key(row[0]) in layout.text_names)
        if (place := next(sure, next(likely, None))) is not None:
            return place
    best, best_score, follows_data = None, (0, False, False, False), False
    for place, row in enumerate(top.rows):
        names = layout.known_names(row)
        if not top.spans_table(place) or (follows_data and not names):
            continue
        is_data = top.resembles_data(place)
        key = column_key(row[top.text_column])
        over_texts = key in layout.text_names
        if names == 2:
            possible = best is None or not (top.has_number(place) or top.is_prose(place))
            possible = possible and not (is_data and top.is_prose(place) and not over_texts)
        else:
            # As in the title "Category,Restaurants".
            misplaced = key in layout.other_names and top.is_prose(len(top.rows) - 1)
            unlike_data = not (is_data or follows_data) or top.heads_numbers(place)
            possible = names == 1 and not misplaced and (unlike_data or (over_texts and not place))
        fits = top.lengths[place] == top.usual_length
        score = (names, over_texts, fits, over_texts and layout.surely_names_texts(row))
        # Of two header rows, the upper one names groups of columns.
        lower = best == place - 1 and row != top.rows[place - 1] and not is_data
        lower = lower and (over_texts or not top.is_prose(place))
        if possible and (score > best_score or (score == best_score and lower)):
            best, best_score = place, score
        follows_data = follows_data or (is_data and top.is_prose(place))
    if best is not None and best_score[0] == 1 and not best_score[3]:
        # A title such as "Description,My reviews" above a header of unknown names.
        later = range(best + 1, min(len(top.rows), best + _TITLE_ROWS))
        if not top.heads_numbers(best):
            return next((place for place in later if top.heads_numbers(place)), best)
    return best


def _warn_of_doubt(line: Line, source: str, reading: str, other_row: int) -> None:
    start = ", ".join(map(as_text, line.cells))[:40]
    otherwise = f"line {other_row} is the header" if other_row else "there is no header"
    warn(
        f"Line {line.number} of {source} ('{start}') was read as {reading}; if {otherwise}, pass "
        f"--header-row {other_row}."
    )
