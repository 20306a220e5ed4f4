"""Giving a replacement the capitals of the text that it replaces."""

from collections.abc import Iterable

import regex

from causalconcept.text.matching import Phrase

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}'’.]*")
# Searched backwards from a word.
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?…:\n])[^\p{L}\p{N}]*")
_MINOR_WORDS = {"a", "an", "and", "de", "of", "the"}


def is_name(phrase: Phrase, texts: Iterable[str]) -> bool:
    """Whether the phrase keeps its capital inside sentences, as "Boston" does and "He" does not."""
    capitals = (
        1 if text[start].isupper() else -1
        for text in texts
        for start, _ in phrase.spans(text)
        if not _starts_sentence(text, start)
    )
    return sum(capitals) >= 0


def recased(new: str, old: str, text: str, start: int, end: int, name: bool) -> str:
    """Give `new` the capitals that `text[start:end]` has, unless `old` was typed with them.

    Args:
        new: The replacement.
        old: What was searched for.
        text: The text in which it was found.
        start: Where the match starts.
        end: Where it ends.
        name: Whether `old` is a name. The first word of a sentence does not show it.
    """
    found, opens = text[start:end], _starts_sentence(text, start)
    words = _WORD.findall(found)
    if old != old.lower() or not words or (words == ["I"] and not opens):
        return new
    if found.isupper() and len("".join(words)) > 1:
        return new.upper()
    if not words[0][0].isupper():
        return new
    title = words[-1][0].isupper() and (len(words) > 1 or name or not opens)
    if title and new == new.lower() and not (opens and new.split()[0] in _MINOR_WORDS):
        new = _WORD.sub(lambda word: word[0] if word[0] in _MINOR_WORDS else _capital(word), new)
    return _WORD.sub(_capital, new, count=1)


def _capital(word: regex.Match[str]) -> str:
    return word[0][0].title() + word[0][1:]


def _starts_sentence(text: str, start: int) -> bool:
    return bool(_SENTENCE_START.match(text, 0, start))
