"""Step 1: the perturber interface, its helpers, and statistics of its samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from causalconcept.errors import InputError
from causalconcept.socrat.tokens import Tokens, Unit, edit_distance, presence, tokenize

# Maps a text, a count and a seed to up to that many perturbations.
Perturber = Callable[[str, int, int], Sequence[str]]
MAX_TOKENS = 200
MAX_CHARACTERS = 20_000
DRAWS_PER_TEXT = 20


@dataclass(frozen=True)
class Spread:
    """Statistics of the perturbations: their number, and their distance from the text.

    Attributes:
        asked: How many were requested.
        distinct: How many distinct ones were used.
        mean_distance: Their mean edit distance in tokens, divided by the text's length.
        never_changed: The indices of the tokens that none changed, whose weights are uninformative.
    """

    asked: int
    distinct: int
    mean_distance: float
    never_changed: list[int]


def read_text(text: str, unit: Unit) -> Tokens:
    """Tokenize the input, or raise `InputError` if it is empty, too long or not valid Unicode."""
    if not isinstance(text, str):
        raise InputError(f"The text is a {type(text).__name__}; give one string.")
    if len(text) > MAX_CHARACTERS or len(tokens := tokenize(text, unit)) > MAX_TOKENS:
        raise InputError(
            f"The text has more than {MAX_TOKENS} tokens or {MAX_CHARACTERS:,} characters; "
            "explain a sentence at a time, or move the fixed part to the prefix."
        )
    if not len(tokens):
        raise InputError("The text is empty; give one with at least one word.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError("The text has bytes that are no characters; give it in UTF-8.") from error
    return tokens


def distinct(text: str, candidates: Iterator[str], count: int) -> list[str]:
    """Return the first `count` distinct, non-empty candidates other than `text`, or fewer."""
    found: dict[str, None] = {}
    for candidate in islice(candidates, DRAWS_PER_TEXT * count):
        if candidate != text and candidate.strip():
            found[candidate] = None
        if len(found) == count:
            break
    return list(found)


def sample_positions(
    size: int, rng: np.random.Generator, most: int | None = None
) -> Iterator[list[int]]:
    """Yield sets of 1 to `most` positions to edit; by default up to a third of `size`.

    Positions are drawn without replacement until all are used, so that all change equally often.
    """
    most = most or max(2, size // 3)
    deck: list[int] = []
    while True:
        count = int(rng.integers(1, min(most, size) + 1))
        if len(deck) < count:
            deck += rng.permutation(size).tolist()
        hand, deck = deck[:count], deck[count:]
        yield sorted(set(hand))


def spread(text: str, perturbed: Sequence[str], asked: int, unit: Unit) -> Spread:
    """Compute the statistics of a text's perturbations.

    Args:
        text: The original.
        perturbed: Its perturbations.
        asked: How many were requested.
        unit: "word" or "character".
    """
    edits = sum(edit_distance(text, variant, unit) for variant in perturbed)
    mean_distance = edits / max(1, len(perturbed)) / len(tokenize(text, unit))
    untouched = np.flatnonzero(presence(text, [text, *perturbed], unit).all(0)).tolist()
    return Spread(asked, len(set(perturbed)), round(float(mean_distance), 6), untouched)
