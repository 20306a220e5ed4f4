"""Perturbations within a small edit distance."""

from collections.abc import Iterable, Iterator
from itertools import chain
from string import ascii_lowercase

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from causalconcept.errors import InputError, check_integer
from causalconcept.socrat.perturbations import distinct, places_to_change, read_text
from causalconcept.socrat.tokens import Tokens, Unit

# The chances that an edit replaces a token, deletes it, or puts another before it.
_KINDS = (0.6, 0.3, 0.1)


class Edits:
    """A perturber that replaces, deletes and inserts tokens at random.

    Args:
        unit: The tokens to edit: "character" or "word".
        max_edits: The most edits in a text. By default 2 characters, or a third of the words.
        alphabet: The tokens to put in. By default a to z for characters; words are only deleted.
        dictionary: Real words. Those within `max_edits` of the text come first, and make up at most
            half of the perturbations.
    """

    def __init__(
        self,
        unit: Unit = "character",
        *,
        max_edits: int | None = None,
        alphabet: Iterable[str] | None = None,
        dictionary: Iterable[str] = (),
    ) -> None:
        check_integer("number of edits", max_edits, 1)
        letters = unit == "character"
        self.unit, self.max_edits = unit, max_edits or (2 if letters else None)
        self.alphabet = sorted(set(ascii_lowercase * letters if alphabet is None else alphabet))
        self.dictionary = sorted(set(dictionary))
        if self.dictionary and not letters:
            raise InputError("A dictionary's neighbours differ in characters; use that unit.")

    def __call__(self, text: str, count: int, seed: int = 0) -> list[str]:
        """Give up to `count` different perturbations of `text`.

        Args:
            text: The text to perturb.
            count: How many to make. A short text may allow fewer.
            seed: Decides which are drawn.
        """
        tokens, generator = read_text(text, self.unit), np.random.default_rng(seed)
        neighbours = generator.permutation(self.neighbours(text))[: count // 2].tolist()
        return distinct(text, chain(neighbours, self._edited(tokens, generator)), count)

    def neighbours(self, text: str) -> list[str]:
        """List the dictionary's other words within `max_edits` of `text`."""
        near = process.extract_iter(
            text, self.dictionary, scorer=Levenshtein.distance, score_cutoff=self.max_edits
        )
        return [word for word, edits, _ in near if edits]

    def _edited(self, tokens: Tokens, generator: np.random.Generator) -> Iterator[str]:
        words, spaced = tokens.words, self.unit == "word"
        for places in places_to_change(len(words), generator, self.max_edits):
            changes = dict.fromkeys(places, "")
            for place in places if self.alphabet else ():
                new = self.alphabet[generator.integers(len(self.alphabet))]
                inserted = new + " " * spaced + words[place]
                changes[place] = (new, "", inserted)[generator.choice(3, p=_KINDS)]
            yield tokens.replaced(changes, spaced)
