"""Matching a replacement's capitalisation to that of the text that it replaces."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import regex

from causalconcept.text.matching import Phrase
from causalconcept.text.segmentation import Span

_WORD = regex.compile(r"(?:[oO]['’]|\p{L}[\p{L}\p{M}'’.]*)")
# Searched backwards from a word.
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?…:\n])[^\p{L}\p{N}]*")
_MAX_OCCURRENCES = 200
_MINOR_WORDS = {"a", "an", "and", "de", "of", "the"}


@dataclass(frozen=True)
class Casing:
    """How to capitalise `new` in place of `old`, from how a corpus spells both in mid-sentence."""

    old: str
    new: str
    usual_old: str | None
    usual_new: str | None
    is_name: bool  # whether `old` would keep its capital inside a sentence

    @classmethod
    def of(cls, old: Phrase, new: str, texts: Sequence[str]) -> "Casing":
        """Learn the usual spellings from a corpus.

        Args:
            old: The phrase to replace.
            new: Its replacement.
            texts: The corpus.
        """
        usual = _usual(old, texts)
        # If `old` only ever starts a sentence, infer from `new` whether they are proper nouns.
        last_word = usual or _usual(Phrase(new.split()[-1]), texts) or "Name"
        return cls(old.text, new, usual, _usual(Phrase(new), texts), last_word[0].isupper())

    def spell(self, text: str, span: Span) -> str:
        """Return `new`, capitalised for one occurrence of `old`.

        Args:
            text: The text that is edited.
            span: The occurrence's start and end.
        """
        found, starts_sentence = text[slice(*span)], _starts_sentence(text, span[0])
        words, new = _WORD.findall(found), "I" if self.new == "i" else self.new
        if self.old != self.old.lower() or not words or (words == ["I"] and not starts_sentence):
            return new
        if not words[0][0].isupper():
            return new
        is_upper = found.isupper() and len("".join(words)) > 1
        all_caps = is_upper and found != self.usual_old
        if new == new.lower() and self.usual_new not in (None, new) and not all_caps:
            return _WORD.sub(_capital, self.usual_new, count=1)  # such as "UK" or "McDonald"
        if is_upper:
            return new.upper()
        title = words[-1][0].isupper() and (len(words) > 1 or self.is_name or not starts_sentence)
        if (
            title
            and new == new.lower()
            and not (starts_sentence and new.split()[0] in _MINOR_WORDS)
        ):
            new = _WORD.sub(
                lambda word: word[0] if word[0] in _MINOR_WORDS else _capital(word), new
            )
        return _WORD.sub(_capital, new, count=1)


def _usual(phrase: Phrase, texts: Sequence[str]) -> str | None:
    """The phrase's most common spelling in mid-sentence, or None."""
    forms = (
        " ".join(text[start:end].split())
        for text in texts
        for start, end in islice(phrase.spans(text), 3)
        if not _starts_sentence(text, start)
    )
    return next((form for form, _ in Counter(islice(forms, _MAX_OCCURRENCES)).most_common(1)), None)


def _capital(word: regex.Match[str]) -> str:
    return word[0][0].title() + word[0][1:]


def _starts_sentence(text: str, start: int) -> bool:
    return bool(_SENTENCE_START.match(text, 0, start))
