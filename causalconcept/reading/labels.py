"""Matching a user's labels, as names or numbers, to the model's classes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading.classes import Classes, label_key, whole_number
from causalconcept.reading.table import NO_VALUE, as_text, is_missing

Label = str | list[str] | None
_FLAGS = {"0": False, "1": True, "false": False, "true": True}


class LabelError(InputError):
    """A label matches none of the model's classes."""


@dataclass(frozen=True)
class NamedNumber:
    """A `datasets.ClassLabel` value. Its name takes precedence, as class orders may differ."""

    number: int
    name: str
    classes: int

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class LabelColumn:
    """A file's labels, as a command passes them to `match_labels`.

    Attributes:
        cells: One label for each row.
        renames: --label-map: each label's class name, or "" for no label.
        on_match: Is called with the class that each distinct label was matched to.
        on_mismatch: Is called if a label is none of the model's. If it returns, none is used.
    """

    cells: list[Any]
    renames: Mapping[str, str]
    on_match: Callable[[dict[str, str]], None]
    on_mismatch: Callable[[LabelError], None]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.cells)


def match_labels(cells: Iterable[Any], names: Sequence[str], multi_label: bool) -> list[Label]:
    """Return each label as the name of the model's class, by the rules in docs/models.md.

    Args:
        cells: One label for each text. A missing one gives None.
        names: The model's classes, in its order.
        multi_label: Whether a cell holds any number of labels, so that an empty one holds none.
    """
    if isinstance(cells, str) or not isinstance(cells, Iterable):
        raise InputError("The labels are not a list; pass one label for each text.")
    try:
        return _match(cells, names, multi_label)
    except LabelError as error:
        if not isinstance(cells, LabelColumn):
            raise
        cells.on_mismatch(error)
        return [None] * len(cells.cells)


def _match(cells: Iterable[Any], names: Sequence[str], multi_label: bool) -> list[Label]:
    classes = Classes(names)
    rows = _parse_multi_label(list(cells), classes) if multi_label else list(map(_single, cells))
    found = _find_classes(rows, classes, cells.renames if isinstance(cells, LabelColumn) else {})
    if isinstance(cells, LabelColumn):
        cells.on_match({str(label): name for label, name in found.items() if name})
    matched: list[Label] = []
    for row in rows:
        chosen = {found[label] for label in row or ()}
        if multi_label and row is not None:
            matched.append([name for name in names if name in chosen])
        else:
            matched.append(next(iter(chosen), None))
    return matched


# A row's labels, or None if they are missing.
_Row = list[str | NamedNumber] | None


def _to_python(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _single(cell: Any) -> _Row:
    if isinstance(cell, NamedNumber):
        return [cell]
    return [text] if (text := as_text(_to_python(cell))) else None


def _find_classes(
    rows: list[_Row], classes: Classes, renames: Mapping[str, str]
) -> dict[str | NamedNumber, str | None]:
    """Map each distinct label to its class, or to None if it marks a missing label."""
    first_rows: dict[str | NamedNumber, int] = {}
    for number, row in enumerate(rows):
        for label in row or ():
            first_rows.setdefault(label, number)
    targets = {_rename_key(label): name for label, name in renames.items()}
    found: dict[str | NamedNumber, str | None] = {}
    numbers = {}
    for label in first_rows:
        if (target := targets.get(_rename_key(label))) is not None:
            found[label] = _renamed(target, classes)
        elif name := _by_name(label, classes):
            found[label] = name
        elif (value := whole_number(label)) is not None:
            numbers[label] = value
        elif label_key(label) in NO_VALUE:
            found[label] = None
    scale = classes.by_number(numbers.values(), len(rows))
    found |= {label: scale[value] for label, value in numbers.items() if value in scale}
    for label, number in first_rows.items():
        if label not in found:
            raise LabelError(
                f"The label '{str(label)[:40]}' of row {number} is none of the model's "
                f"({', '.join(classes.names[:12])}); use its names or numbers from 0, or say what "
                "each label stands for with --label-map."
            )
    return found


def _rename_key(label: Any) -> str | int:
    return label_key(label) if (number := whole_number(label)) is None else number


def _renamed(target: str, classes: Classes) -> str | None:
    if target and not classes.by_name(target):
        raise InputError(
            f"The model has no class '{target}'; in --label-map, use "
            f"{' or '.join(classes.names[:12])}."
        )
    return classes.by_name(target) if target else None


def _by_name(label: str | NamedNumber, classes: Classes) -> str | None:
    """Match a label by its name. Return None for a number, whose meaning depends on the column."""
    is_number = whole_number(label) is not None
    if is_number and classes.ratings:
        return None
    name = classes.by_name(label)
    if name or not isinstance(label, NamedNumber):
        return name
    # Some data sets shorten their names.
    longer = [name for name in classes.names if label_key(name).startswith(label_key(label))]
    if len(longer) == 1 and not is_number:
        return longer[0]
    return classes.names[label.number] if label.classes == len(classes.names) else None


def _parse_multi_label(cells: list[Any], classes: Classes) -> list[_Row]:
    """Parse multi-label cells, each of which is a list of classes or a multi-hot vector."""
    rows = [_pieces(_to_python(cell), classes) for cell in cells]
    flags = [_flags(row, len(classes.names)) for row in rows]
    # With two classes, 0;1 could be the indices of both, or the multi-hot vector of the second.
    ambiguous = [
        number
        for number, row in enumerate(rows)
        if flags[number] and sorted(map(str, map(whole_number, row or ()))) == ["0", "1"]
    ]
    if ambiguous and not _are_flags(cells, rows, flags, ambiguous, classes.names):
        for number in ambiguous:
            flags[number] = None
    return [
        row if on is None else [name for name, flag in zip(classes.names, on, strict=True) if flag]
        for row, on in zip(rows, flags, strict=True)
    ]


def _pieces(cell: Any, classes: Classes) -> _Row:
    if is_missing(cell):
        return None
    if isinstance(cell, list | tuple | set):
        return [label for item in cell for label in _single(item) or ()]
    if isinstance(cell, NamedNumber) or as_text(cell) in classes.names:
        return _single(cell)
    if (text := as_text(cell)) and label_key(text) in NO_VALUE:
        return None
    text = text[1:-1] if text[:1] + text[-1:] in ("[]", "()", "{}") else text
    # NumPy prints an array with spaces alone.
    separator = r"[,;|]" if re.search(r"[^\d.\s]", text) else r"\s"
    return [label for piece in re.split(separator, text) if (label := piece.strip(" '\""))]


def _flags(row: _Row, count: int) -> list[bool] | None:
    keys = [label_key(label).removesuffix(".0") for label in row or ()]
    is_flags = len(keys) == count and set(keys) <= _FLAGS.keys()
    return [_FLAGS[key] for key in keys] if is_flags else None


def _are_flags(
    cells: list[Any],
    rows: list[_Row],
    flags: list[list[bool] | None],
    ambiguous: list[int],
    names: list[str],
) -> bool:
    """Whether ambiguous cells are multi-hot. Only indices appear alone, and only flags repeat."""
    alone = any(row and len(row) == 1 and whole_number(row[0]) is not None for row in rows)
    repeated = any(on and on[0] == on[1] for on in flags)
    if alone != repeated:
        return repeated
    descending = any(flags[number] == [True, False] for number in ambiguous)
    first = cells[ambiguous[0]]
    if not alone and (descending or hasattr(first, "tolist")):
        return True
    raise LabelError(
        f"The labels 0 and 1 of row {ambiguous[0]} could be both classes, or flags for one; write "
        f"the classes' names, as in '{';'.join(names)}'."
    )
