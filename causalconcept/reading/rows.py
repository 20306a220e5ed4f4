"""Validating the texts that a user passes, and numbering them as rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading.labels import Label
from causalconcept.reading.limits import MAX_CHARACTERS, MAX_ROWS
from causalconcept.reading.table import is_missing
from causalconcept.text.matching import Parts

Text = str | tuple[str, str]
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Row:
    """One input.

    Attributes:
        number: Its index in the user's data.
        parts: The text, or the two texts of a pair.
        label: Its class name, a list of names for multi-label, or None.
    """

    number: int
    parts: Parts
    label: Label = None


def read_texts(texts: Iterable[Text]) -> list[Parts]:
    """Validate the texts, and return each as a tuple. A missing text becomes an empty one.

    Args:
        texts: Strings, or pairs of strings.
    """
    if isinstance(texts, str) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise InputError(
            "The texts are not a list; pass a list of texts, or one column of a table."
        )
    found = []
    for number, text in enumerate(texts):
        if number == MAX_ROWS:
            raise InputError(f"There are over {MAX_ROWS:,} texts; pass a sample of them.")
        parts = text if isinstance(text, tuple | list) else (text,)
        found.append(tuple(_checked(part, number) for part in parts))
    sizes = {len(parts) for parts in found if not is_empty(parts)}
    if not (sizes <= {1} or sizes == {2}):
        raise InputError("The texts differ in form; pass only single texts or only pairs.")
    return found


def is_empty(parts: Parts) -> bool:
    """Whether a text or pair is only whitespace.

    Args:
        parts: The text, or the two texts of a pair.
    """
    return not any(part.strip() for part in parts)


def number_rows(texts: Sequence[Parts], labels: Sequence[Label] | None) -> list[Row]:
    """Return a `Row` for each text that is not empty.

    Args:
        texts: From `read_texts`.
        labels: One for each text, from `match_labels`; or None.
    """
    if labels is not None and len(labels) != len(texts):
        raise InputError(
            f"There are {len(texts)} texts and {len(labels)} labels; give one for each."
        )
    return [
        Row(number, parts, None if labels is None else labels[number])
        for number, parts in enumerate(texts)
        if not is_empty(parts)
    ]


def _checked(text: Any, number: int) -> str:
    if is_missing(text):
        return ""
    if not isinstance(text, str):
        raise InputError(f"Row {number} is of type {type(text).__name__}; pass its text as a str.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The text of row {number} has over {MAX_CHARACTERS:,} characters; shorten it."
        )
    # A truncated JSON string can hold a lone surrogate, which cannot be encoded.
    return _SURROGATE.sub("\ufffd", text)
