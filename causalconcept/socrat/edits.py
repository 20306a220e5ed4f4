"""Perturbations within a small edit distance."""

from collections.abc import Iterable, Iterator
from itertools import chain
from string import ascii_lowercase

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from causalconcept.errors import InputError, check_integer
from causalconcept.socrat.perturbations import distinct, read_text, sample_positions
from causalconcept.socrat.tokens import Tokens, Unit

# The probabilities of a substitution, a deletion and an insertion.
_EDIT_PROBABILITIES = (0.6, 0.3, 0.1)


class Edits:
    """A perturber that replaces, deletes and inserts tokens at random.

    Args:
        unit: The tokens to edit: "character" or "word".
        max_edits: The most edits in a text. By default 2 characters, or a third of the words.
        alphabet: The tokens to insert or substitute. By default a to z; words are only deleted.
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
        """Return up to `count` different perturbations of `text`.

        Args:
            text: The text to perturb.
            count: How many to make. A short text may allow fewer.
            seed: Seeds the sampling.
        """
        tokens, rng = read_text(text, self.unit), np.random.default_rng(seed)
        neighbours = rng.permutation(self.neighbours(text))[: count // 2].tolist()
        return distinct(text, chain(neighbours, self._edited(tokens, rng)), count)

    def neighbours(self, text: str) -> list[str]:
        """List the dictionary's other words within an edit distance of `max_edits`.

        Args:
            text: The word whose neighbours to find.
        """
        near = process.extract_iter(
            text, self.dictionary, scorer=Levenshtein.distance, score_cutoff=self.max_edits
        )
        return [word for word, edits, _ in near if edits]

    def _edited(self, tokens: Tokens, rng: np.random.Generator) -> Iterator[str]:
        words, spaced = tokens.words, self.unit == "word"
        for positions in sample_positions(len(words), rng, self.max_edits):
            changes = dict.fromkeys(positions, "")
            for position in positions if self.alphabet else ():
                new = self.alphabet[rng.integers(len(self.alphabet))]
                inserted = new + " " * spaced + words[position]
                changes[position] = (new, "", inserted)[rng.choice(3, p=_EDIT_PROBABILITIES)]
            yield tokens.replaced(changes, spaced)
