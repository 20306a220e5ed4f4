"""Mapping a label, given as a name or a number, to one of a model's classes."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import permutations
from typing import Any

from causalconcept.errors import warn
from causalconcept.reading.table import as_text, column_key

_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,9})(?:[.,]0*)?(?:e\+?0+)?")
_RATING = re.compile(r"(\D*?)((?<!\w)-\d{1,9}|\d{1,9})(?:\.0)?(\D*| ?(?:/|out of|of) ?\d+\D*)")
_NUMBER_WORDS = (
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
)
_POLARITIES = {"neg": -1, "negative": -1, "neu": 0, "neutral": 0, "pos": 1, "positive": 1}
_BOOLEANS = {"false": -1, "no": -1, "true": 1, "yes": 1}


def label_key(label: Any) -> str:
    """Normalise a label for comparison: Unicode form, case, dashes and a final full stop."""
    text = unicodedata.normalize("NFKC", as_text(label)).replace("−", "-").replace("–", "-")
    return text.casefold().removesuffix(".")


def whole_number(label: Any) -> int | None:
    """Parse a label as an integer, or return None.

    Args:
        label: A cell such as 3, "3" or "3.0".
    """
    match = _WHOLE_NUMBER.fullmatch(label_key(label))
    return int(match[1]) if match else None


class Classes:
    """A model's class names, in its order."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._keys = {label_key(name): name for name in names}
        self.ratings = self._find_ratings()

    def by_name(self, label: Any) -> str | None:
        """Return the class with this name or an equivalent one, such as "pos" for "positive"."""
        key = label_key(label)
        if key in self._keys:
            return self._keys[key]
        if key in _BOOLEANS and len(self.names) == 2:
            return self._signs()[_BOOLEANS[key]]
        if (rating := _rating(key)) and rating[1] == "star" and self._counts_stars():
            return self.ratings.get(rating[0])
        polarity = _POLARITIES.get(key, "none")
        alike = [
            name
            for known, name in self._keys.items()
            if column_key(known) == column_key(key) or _POLARITIES.get(known) == polarity
        ]
        return alike[0] if len(alike) == 1 else None

    def by_number(self, numbers: Collection[int], rows: int) -> dict[int, str]:
        """Map numeric labels to classes, on the scale that fits all of a column's `numbers`.

        A single number is ambiguous: 1 is the first class on a scale of stars, the second when
        counting from 0, and the last beside -1.
        """
        found, count = set(numbers), len(self.names)
        from_zero, from_one = dict(enumerate(self.names)), dict(enumerate(self.names, 1))
        if -1 in found and len(found) > 1 and not found <= self.ratings.keys():
            signs = self._signs()
            if found <= signs.keys():
                return signs
        if self.ratings and self.ratings != from_zero:
            if found <= self.ratings.keys():
                if not any(map(str.isdecimal, self.names)):
                    _warn_of_other_scale(found, self.ratings, from_zero)
                return self.ratings
            # Data sets such as Yelp's count their stars from 0.
            from_lowest = dict(enumerate(self.ratings[number] for number in sorted(self.ratings)))
            return from_lowest if 0 in found and found <= from_lowest.keys() else self.ratings
        if found <= from_zero.keys():
            if len(found) > 1:
                _warn_of_other_scale(found, from_zero, from_one)
            return from_zero
        if {1, count} <= found <= from_one.keys() and rows > count:
            return from_one
        return from_zero

    def _find_ratings(self) -> dict[int, str]:
        """Map numbers to classes if the names form a scale such as "1 star" to "5 stars"."""
        found = [_rating(key) for key in self._keys]
        ratings = [rating for rating in found if rating]
        leading = all(re.match(r"-?\d+\b", key) for key in self._keys)
        alike = leading or len({unit for _, unit in ratings}) == 1
        if not alike or len({number for number, _ in ratings}) < max(2, len(self.names)):
            return {}
        return {number: name for (number, _), name in zip(ratings, self.names, strict=True)}

    def _counts_stars(self) -> bool:
        rating = _rating(label_key(self.names[0]))
        return rating is not None and rating[1] in ("star", "")

    def _signs(self) -> dict[int, str]:
        """Map -1, 0 and 1 to classes: by name if those show the polarity, or else in order."""
        signs = {2: (-1, 1), 3: (-1, 0, 1)}.get(len(self.names), ())
        words = _POLARITIES | _BOOLEANS
        named = {words[key]: name for key, name in self._keys.items() if key in words}
        # As in "toxic" and "non-toxic".
        for name, other in permutations(self.names) if len(signs) == 2 else ():
            if re.fullmatch(f"(not|non|no) ?{re.escape(column_key(name))}", column_key(other)):
                named = {-1: other, 1: name}
        if named.keys() == set(signs):
            return named
        # In three-class data such as NLI, -1 marks a missing label.
        ordered = len(signs) == 2 or (signs and self.ratings)
        return dict(zip(signs, self.names, strict=True)) if ordered else {}


def _rating(key: str) -> tuple[int, str] | None:
    """Parse a rating into its number and unit: (2, "star") for "2 stars" or "★★"."""
    if re.fullmatch("[★⭐]+☆*", stars := key.replace("\ufe0f", "")):
        return len(stars.rstrip("☆")), "star"
    spelled = rf"^({'|'.join(_NUMBER_WORDS)})(?=[ _-]?stars?$)"
    key = re.sub(spelled, lambda word: str(_NUMBER_WORDS.index(word[0])), key)
    if not (match := _RATING.fullmatch(key)):
        return None
    return int(match[2]), column_key(f"{match[1]} {match[3]}").removesuffix("s")


def _warn_of_other_scale(found: set[int], used: dict[int, str], other: dict[int, str]) -> None:
    if found and found <= other.keys() and used[lowest := min(found)] != other[lowest]:
        pairs = ",".join(f"{number}={other[number]}" for number in sorted(found)[:12])
        warn(
            f"The label {lowest} was read as '{used[lowest]}', but could be '{other[lowest]}'; for "
            f"that, give the classes' names, or pass --label-map '{pairs}'."
        )
