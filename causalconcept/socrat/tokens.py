"""The tokens that SOCRAT speaks of, and which of them another text still has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from unicodedata import category

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from causalconcept.errors import InputError
from causalconcept.text.words import find_words

Unit = Literal["word", "character"]
# These read a word's characters by kind: a for a letter, 0 a digit, . a point or comma, c the
# apostrophe of an English contraction, ' any other, m a mark on the character before, p the rest.
_PIECES = {
    "word": re.compile(r"(?:[a0]|(?<=0)\.(?=0)|(?<=[a0])c(?=a))+(?:'(?=a))?|.m*"),
    "character": re.compile(".m*"),
}
_CLITIC = re.compile(r"['’](?:s|t|m|d|re|ve|ll)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Tokens:
    text: str
    spans: list[tuple[int, int]]

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def __len__(self) -> int:
        return len(self.spans)

    def replaced(self, changes: dict[int, str], spaced: bool = True) -> str:
        """The text with some tokens replaced, and all between them as it was.

        With `spaced`, a space is added where a neighbour would otherwise run into the new word.
        """
        text = self.text
        for place in sorted(changes, reverse=True):
            (start, end), new = self.spans[place], changes[place]
            before, after = text[:start], text[end:]
            if spaced and not new and before[-1:] in ("", " "):
                after = after.removeprefix(" ")
            text = _joined(before, _joined(new, after)) if spaced else before + new + after
        return text


def _joined(left: str, right: str) -> str:
    seam = left[-1:] + right[:1]
    return left + " " * (len(seam) == 2 and seam.isalnum() and len(find_words(seam)) == 1) + right


def tokenize(text: str, unit: Unit = "word") -> Tokens:
    """Punctuation is a token of its own. "don't" is one word, and "l'eau" is two."""
    if unit not in _PIECES:
        raise InputError(f"There is no unit '{unit}'; choose word or character.")
    spans: list[tuple[int, int]] = []
    for word in find_words(text):
        pieces = _PIECES[unit].finditer(_kinds(word[0], unit))
        spans += [(word.start() + piece.start(), word.start() + piece.end()) for piece in pieces]
    return Tokens(text, spans)


def _kinds(word: str, unit: Unit) -> str:
    kinds = ""
    for place, character in enumerate(word):
        group = category(character)[0]
        # An accent, a skin tone or a joined emoji belongs to the character before it.
        joined = "\u200d" in word[max(0, place - 1) : place + 1]
        if place and (group == "M" or joined or "\U0001f3fb" <= character <= "\U0001f3ff"):
            kinds += "a" if unit == "word" and kinds[-1] in "a0" else "m"
        elif character in "'’":
            kinds += "c" if _CLITIC.match(word, place) else "'"
        else:
            kinds += "." if character in ".," else {"L": "a", "N": "0"}.get(group, "p")
    return kinds


def align_tokens(original: Sequence[str], other: Sequence[str], moves: bool = False) -> np.ndarray:
    """For each token of `original`, its place in `other`, or -1 if it is gone.

    Alignment tells which copy of a repeated token was lost. With `moves`, a token that is left
    over in both has only moved.
    """
    places = np.full(len(original), -1)
    # Replacements keep a copy in its place, but may pass over a token that has merely shifted.
    alignments = (
        metric.opcodes(original, other).as_matching_blocks() for metric in (Levenshtein, Indel)
    )
    for block in max(alignments, key=lambda blocks: sum(block.size for block in blocks)):
        places[block.a : block.a + block.size] = range(block.b, block.b + block.size)
    if moves:
        spare = [place for place in range(len(other)) if place not in places]
        for lost in np.flatnonzero(places < 0).tolist():
            if same := [place for place in spare if other[place] == original[lost]]:
                places[lost] = nearest = min(same, key=lambda place: abs(place - lost))
                spare.remove(nearest)
    return places


def align_texts(original: str, other: str, unit: Unit) -> np.ndarray:
    """`align_tokens` of two texts. Words may move, and characters may not."""
    return align_tokens(_compared(original, unit), _compared(other, unit), moves=unit == "word")


def presence(original: str, others: Sequence[str], unit: Unit) -> np.ndarray:
    """`[others, tokens of original]`: φ of the slides' Eq. 1."""
    return np.array([align_texts(original, other, unit) >= 0 for other in others])


def edit_distance(original: str, other: str, unit: Unit) -> int:
    """The edit distance in tokens."""
    return Levenshtein.distance(_compared(original, unit), _compared(other, unit))


@lru_cache(maxsize=1024)
def _compared(text: str, unit: Unit) -> tuple[str, ...]:
    """A word is the same in any case. A character is not, as it may stand for a phoneme."""
    words = tokenize(text, unit).words
    return (
        tuple(word.casefold().replace("’", "'") for word in words) if unit == "word" else (*words,)
    )
