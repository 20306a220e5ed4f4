"""Which columns hold the texts and the labels."""

from causalconcept.errors import InputError
from causalconcept.reading.cells import Table, as_text, column_key
from causalconcept.text.words import find_words

TEXT_NAMES = frozenset(
    {"text", "texts", "sentence", "review", "review text", "content", "description", "body"}
    | {"comment", "comment text", "tweet", "message", "document"}
)
LABEL_NAMES = ("label", "labels", "class", "target", "sentiment", "category")
_GLANCE_ROWS = 200
_PROSE_WORDS = 3


def named_column(table: Table, name: str, source: str) -> int:
    places = [index for index, one in enumerate(table.header) if one == name] or _called(
        table, name
    )
    if not places:
        raise InputError(f"{source} has no column '{name}'; choose from {_listed(table.header)}.")
    if len(places) > 1:
        raise InputError(f"{source} has {len(places)} columns called '{name}'; rename all but one.")
    return places[0]


def guess_text_column(table: Table, source: str, taken: set[int]) -> int:
    if _called(table, "text"):
        return named_column(table, "text", source)
    free = [index for index in range(len(table.header)) if index not in taken]
    likely = [
        index
        for index in free
        if column_key(table.header[index]) in TEXT_NAMES or _is_prose(table, index)
    ] or [
        index
        for index in free
        if column_key(table.header[index]) not in LABEL_NAMES and any(_word_counts(table, index))
    ]
    if not likely:
        names = _listed(table.header)
        raise InputError(f"{source} has no texts in {names}; name their column with --text-column.")
    if len(likely) > 1:
        names = _listed([table.header[index] for index in likely])
        raise InputError(f"The texts in {source} could be in {names}; name one with --text-column.")
    name = table.header[likely[0]]
    wordy = len(find_words(name)) > (_PROSE_WORDS if has_number(table.header) else 2 * _PROSE_WORDS)
    if wordy or name.endswith((".", "!")):
        raise InputError(
            f"The first row of {source} looks like a text and not a header; add a row above it "
            "that calls the column text, or name the column with --text-column."
        )
    return likely[0]


def guess_label_column(table: Table, source: str, taken: set[int]) -> int | None:
    for name in LABEL_NAMES:
        if set(_called(table, name)) - taken:
            return named_column(table, name, source)
    return None


def has_number(cells: list[str]) -> bool:
    """Which a header seldom has."""
    return any(cell.replace(".", "", 1).isdecimal() for cell in cells)


def _called(table: Table, name: str) -> list[int]:
    return [index for index, one in enumerate(table.header) if column_key(one) == column_key(name)]


def _is_prose(table: Table, index: int) -> bool:
    counts = _word_counts(table, index)
    return bool(counts) and sum(counts) >= _PROSE_WORDS * len(counts)


def _word_counts(table: Table, index: int) -> list[int]:
    cells = [as_text(one) for one in table.column(index, _GLANCE_ROWS) if isinstance(one, str)]
    return [
        sum(any(map(str.isalpha, word[0])) for word in find_words(cell[:200]))
        for cell in filter(None, cells)
    ]


def _listed(names: list[str]) -> str:
    return " or ".join(f"'{name[:40]}'" for name in names[:20])
