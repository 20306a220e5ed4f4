"""Giving a replacement the capitals of the text that it replaces."""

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
_COUNTED = 200
_MINOR_WORDS = {"a", "an", "and", "de", "of", "the"}


@dataclass(frozen=True)
class Casing:
    """How to write `new` in place of `old`, given how some texts spell the two inside sentences."""

    old: str
    new: str
    usual_old: str | None
    usual_new: str | None
    is_name: bool  # whether `old` would keep its capital inside a sentence

    @classmethod
    def of(cls, old: Phrase, new: str, texts: Sequence[str]) -> "Casing":
        usual = _usual(old, texts)
        # Where `old` only ever starts a sentence, `new` has to show whether they are names.
        last_word = usual or _usual(Phrase(new.split()[-1]), texts) or "Name"
        return cls(old.text, new, usual, _usual(Phrase(new), texts), last_word[0].isupper())

    def spell(self, text: str, span: Span) -> str:
        found, opens = text[slice(*span)], _starts_sentence(text, span[0])
        words, new = _WORD.findall(found), "I" if self.new == "i" else self.new
        if self.old != self.old.lower() or not words or (words == ["I"] and not opens):
            return new
        if not words[0][0].isupper():
            return new
        is_upper = found.isupper() and len("".join(words)) > 1
        shouted = is_upper and found != self.usual_old
        if new == new.lower() and self.usual_new not in (None, new) and not shouted:
            return _WORD.sub(_capital, self.usual_new, count=1)  # such as "UK" or "McDonald"
        if is_upper:
            return new.upper()
        title = words[-1][0].isupper() and (len(words) > 1 or self.is_name or not opens)
        if title and new == new.lower() and not (opens and new.split()[0] in _MINOR_WORDS):
            new = _WORD.sub(lambda own: own[0] if own[0] in _MINOR_WORDS else _capital(own), new)
        return _WORD.sub(_capital, new, count=1)


def _usual(phrase: Phrase, texts: Sequence[str]) -> str | None:
    forms = (
        " ".join(text[start:end].split())
        for text in texts
        for start, end in islice(phrase.spans(text), 3)
        if not _starts_sentence(text, start)
    )
    return next((form for form, _ in Counter(islice(forms, _COUNTED)).most_common(1)), None)


def _capital(word: regex.Match[str]) -> str:
    return word[0][0].title() + word[0][1:]


def _starts_sentence(text: str, start: int) -> bool:
    return bool(_SENTENCE_START.match(text, 0, start))
