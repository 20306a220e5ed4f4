"""SOCRAT's tokenization, and token alignment between a text and its perturbations."""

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
# These match a word's character classes: a for a letter, 0 a digit, . a point or comma, c the
# apostrophe of an English contraction, ' any other, m a mark on the character before, p the rest.
_PIECES = {
    "word": re.compile(r"(?:[a0]|(?<=0)\.(?=0)|(?<=[a0])c(?=a))+(?:'(?=a))?|.m*"),
    "character": re.compile(".m*"),
}
_CLITIC = re.compile(r"['’](?:s|t|m|d|re|ve|ll)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Tokens:
    """A text, and the character span of each token."""

    text: str
    spans: list[tuple[int, int]]

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def __len__(self) -> int:
        return len(self.spans)

    def replaced(self, changes: dict[int, str], spaced: bool = True) -> str:
        """Return the text with tokens replaced, and the text between them unchanged.

        Args:
            changes: The new text of some tokens, by index; "" deletes one.
            spaced: Whether to add a space where a new word would merge with its neighbour.
        """
        text = self.text
        for index in sorted(changes, reverse=True):
            (start, end), new = self.spans[index], changes[index]
            before, after = text[:start], text[end:]
            if spaced and not new and before[-1:] in ("", " "):
                after = after.removeprefix(" ")
            text = _joined(before, _joined(new, after)) if spaced else before + new + after
        return text


def _joined(left: str, right: str) -> str:
    seam = left[-1:] + right[:1]
    return left + " " * (len(seam) == 2 and seam.isalnum() and len(find_words(seam)) == 1) + right


def tokenize(text: str, unit: Unit = "word") -> Tokens:
    """Split a text into tokens. Punctuation is a token; "don't" is one word, and "l'eau" two.

    Args:
        text: Any text.
        unit: "word" or "character".
    """
    if unit not in _PIECES:
        raise InputError(f"There is no unit '{unit}'; choose word or character.")
    spans: list[tuple[int, int]] = []
    for word in find_words(text):
        pieces = _PIECES[unit].finditer(_character_classes(word[0], unit))
        spans += [(word.start() + piece.start(), word.start() + piece.end()) for piece in pieces]
    return Tokens(text, spans)


def _character_classes(word: str, unit: Unit) -> str:
    classes = ""
    for index, character in enumerate(word):
        group = category(character)[0]
        # An accent, a skin tone or a joined emoji belongs to the character before it.
        joined = "\u200d" in word[max(0, index - 1) : index + 1]
        if index and (group == "M" or joined or "\U0001f3fb" <= character <= "\U0001f3ff"):
            classes += "a" if unit == "word" and classes[-1] in "a0" else "m"
        elif character in "'’":
            classes += "c" if _CLITIC.match(word, index) else "'"
        else:
            classes += "." if character in ".," else {"L": "a", "N": "0"}.get(group, "p")
    return classes


def align_tokens(original: Sequence[str], other: Sequence[str], moves: bool = False) -> np.ndarray:
    """Return the index in `other` of each token of `original`, or -1 if it was deleted.

    Sequence alignment tells which copy of a repeated token was deleted. With `moves`, equal tokens
    that are left unaligned on both sides are matched too.
    """
    indices = np.full(len(original), -1)
    # Levenshtein keeps repeated tokens in position, but may substitute over one that only shifted.
    alignments = (
        metric.opcodes(original, other).as_matching_blocks() for metric in (Levenshtein, Indel)
    )
    for block in max(alignments, key=lambda blocks: sum(block.size for block in blocks)):
        indices[block.a : block.a + block.size] = range(block.b, block.b + block.size)
    if moves:
        spare = [index for index in range(len(other)) if index not in indices]
        for lost in np.flatnonzero(indices < 0).tolist():
            if same := [index for index in spare if other[index] == original[lost]]:
                indices[lost] = nearest = min(same, key=lambda index: abs(index - lost))
                spare.remove(nearest)
    return indices


def align_texts(original: str, other: str, unit: Unit) -> np.ndarray:
    """Tokenize two texts and call `align_tokens`. Words may move, and characters may not.

    Args:
        original: The text whose tokens to locate.
        other: The text to find them in.
        unit: "word" or "character".
    """
    return align_tokens(_normalized(original, unit), _normalized(other, unit), moves=unit == "word")


def presence(original: str, others: Sequence[str], unit: Unit) -> np.ndarray:
    """Mark which tokens each perturbation keeps, `[others, tokens]`: φₓ in the slides' Eq. 1.

    Args:
        original: The unperturbed text.
        others: The perturbations.
        unit: "word" or "character".
    """
    return np.array([align_texts(original, other, unit) >= 0 for other in others])


def edit_distance(original: str, other: str, unit: Unit) -> int:
    """Return the Levenshtein distance in tokens.

    Args:
        original: One text.
        other: Another.
        unit: "word" or "character".
    """
    return Levenshtein.distance(_normalized(original, unit), _normalized(other, unit))


@lru_cache(maxsize=1024)
def _normalized(text: str, unit: Unit) -> tuple[str, ...]:
    """Tokenize for comparison. Words are case-folded, but not characters (as in phonemes)."""
    words = tokenize(text, unit).words
    return (
        tuple(word.casefold().replace("’", "'") for word in words) if unit == "word" else (*words,)
    )
