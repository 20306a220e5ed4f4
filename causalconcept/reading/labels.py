"""Matching a user's labels, as names or numbers, to the model's classes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading.cells import as_text, is_missing

Label = str | list[str] | None
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0*)?")


class LabelError(InputError):
    """A label is none of the model's."""


@dataclass(frozen=True)
class NamedNumber:
    """A data set's class. Its name counts where the model knows it, as the orders may differ."""

    number: int
    name: str
    classes: int

    def __str__(self) -> str:
        return self.name


def match_labels(cells: Iterable[Any], names: Sequence[str], multi_label: bool) -> list[Label]:
    """A missing label gives None. For a multi-label model, an empty text means no labels."""
    if isinstance(cells, str) or not isinstance(cells, Iterable):
        raise InputError("The labels are not a list; pass one label for each text.")
    known = {str(number): name for number, name in enumerate(names)}
    if len(names) == 2:
        known |= {"false": names[0], "true": names[1]}
    # Names that are numbers, such as stars from 1 to 5, must not be mixed with places from 0.
    known = {} if all(map(str.isdigit, names)) else known
    known |= {_key(name): name for name in names}

    def match(cell: Any, row: int) -> str:
        if isinstance(cell, NamedNumber):
            # Some data sets shorten their names, as in "neg".
            longer = [name for name in names if _key(name).startswith(_key(cell.name))]
            if len(longer) == 1:
                return longer[0]
            cell = (
                cell.number if _key(cell.name) not in known and cell.classes == len(names) else cell
            )
        key = _key(cell)
        if key not in known and (number := _WHOLE_NUMBER.fullmatch(key)):
            key = str(int(number[1]))
        if key not in known:
            raise LabelError(
                f"The label '{as_text(cell)[:40]}' of row {row} is none of the model's "
                f"({', '.join(names[:12])}); use its names or numbers from 0, or rename its "
                "classes with the option for label names."
            )
        return known[key]

    matched: list[Label] = []
    for row, given in enumerate(cells):
        cell = given.tolist() if hasattr(given, "tolist") else given
        if is_missing(cell):
            matched.append(None)
        elif multi_label:
            chosen = {match(one, row) for one in _several(cell, len(names))}
            matched.append([name for name in names if name in chosen])
        else:
            matched.append(match(cell, row) if as_text(cell) else None)
    return matched


def _key(label: Any) -> str:
    return unicodedata.normalize("NFKC", as_text(label)).casefold().removesuffix(".")


def _several(cell: Any, classes: int) -> list[Any]:
    if not isinstance(cell, list | tuple | set):
        pieces = re.split(r"[,;|]", as_text(cell).strip("[]"))
        cell = [piece.strip(" '\"") for piece in pieces if piece.strip()]
    flags = [as_text(one).removesuffix(".0").casefold() for one in cell]
    if len(flags) == classes and set(flags) <= {"0", "1", "false", "true"}:
        return [number for number, flag in enumerate(flags) if flag in ("1", "true")]
    return list(cell)
