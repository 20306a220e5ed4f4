"""Step 1: what a perturbation model is, and what can be said of its texts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from causalconcept.errors import InputError
from causalconcept.socrat.tokens import Tokens, Unit, edit_distance, presence, tokenize

# From a text, a count and a seed to that many other texts, or fewer if it runs out.
Perturber = Callable[[str, int, int], Sequence[str]]
MAX_TOKENS = 200
MAX_CHARACTERS = 20_000
DRAWS_PER_TEXT = 20


@dataclass(frozen=True)
class Spread:
    """How many perturbations there were, and how far they lie from the text.

    Attributes:
        asked: How many were asked for.
        distinct: How many different ones were used.
        mean_distance: Their mean edit distance in tokens, as a share of the text's tokens.
        never_changed: The places of the tokens that none changed, whose weights say nothing.
    """

    asked: int
    distinct: int
    mean_distance: float
    never_changed: list[int]


def read_text(text: str, unit: Unit) -> Tokens:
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
    """The first `count` that are new and not empty. A short text may have fewer."""
    found: dict[str, None] = {}
    for candidate in islice(candidates, DRAWS_PER_TEXT * count):
        if candidate != text and candidate.strip():
            found[candidate] = None
        if len(found) == count:
            break
    return list(found)


def places_to_change(
    size: int, generator: np.random.Generator, most: int | None = None
) -> Iterator[list[int]]:
    """Sets of 1 to `most` places, by default to a third of them.

    Places are drawn without replacement until all are used, so that all change equally often.
    """
    most = most or max(2, size // 3)
    deck: list[int] = []
    while True:
        count = int(generator.integers(1, min(most, size) + 1))
        if len(deck) < count:
            deck += generator.permutation(size).tolist()
        hand, deck = deck[:count], deck[count:]
        yield sorted(set(hand))


def spread(text: str, perturbed: Sequence[str], asked: int, unit: Unit) -> Spread:
    edits = sum(edit_distance(text, variant, unit) for variant in perturbed)
    strayed = edits / max(1, len(perturbed)) / len(tokenize(text, unit))
    untouched = np.flatnonzero(presence(text, [text, *perturbed], unit).all(0)).tolist()
    return Spread(asked, len(set(perturbed)), round(float(strayed), 6), untouched)
