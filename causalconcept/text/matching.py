"""Finding a literal phrase in a text, by Unicode's caseless matching and word boundaries."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from unicodedata import normalize

import regex

from causalconcept.text.segmentation import UNSPACED, Span

Parts = tuple[str, ...]  # one text, or the two of a pair

# Soft hyphens, direction marks and the like, but not what parts words or builds an emoji.
_IGNORABLE = regex.compile(r"[\p{DI}--[\u200b\u200d\p{Block=Tags}]]", regex.V1)
# Typographic forms of what a keyboard has, which normalisation keeps apart.
_TYPOGRAPHY = {"‘": "'", "’": "'", "ʼ": "'", "“": '"', "”": '"', "‐": "-"}
# Unicode joins letters across these, but a cue such as ".com" starts with one on purpose.
_JOINING_MARK = regex.compile(r"[.:'’](?![\d\p{M}])")
_ANY_I = regex.compile("[iıI]")
_BOUNDARY = regex.compile(
    rf"""
    \b                                              # Unicode's word boundaries (UAX 29), and also:
    | (?= {UNSPACED} ) (?! \p{{GCB=Extend}} | \p{{GCB=SpacingMark}} )   # カタ|カナ
    | (?! (?<= n ) ['’] t \b ) (?= ['’] )                               # he|'s, but not can|'t
    | (?<= ['’] ) (?! (?: [sdmt] | ll | re | ve ) \b ) (?= \p{{L}} )    # l'|hôtel, but not he'|s
    | (?<= \p{{L}}\p{{M}}*\p{{L}}\p{{M}}* ) (?= [.:] (?! (?&domain) ) )   # best|.would
    | (?<= \p{{L}}\p{{M}}*\p{{L}}\p{{M}}* [.:] ) (?! (?&domain) )         # best.|would
    (?(DEFINE) (?P<domain> (?: com | org | net | edu | gov | io ) \b ) )
    """,
    regex.VERBOSE | regex.WORD | regex.IGNORECASE,
)


def fold(text: str) -> str:
    """Give the form that all spellings of a text share, in any case and normalisation."""
    return _normalised(text, caseless=True).replace("i\u0307", "i")


def _normalised(text: str, caseless: bool) -> str:
    """Each character adds a fixed length, so offsets can be mapped back."""
    if text.isascii():
        return text.lower() if caseless else text
    text = normalize("NFKD", _IGNORABLE.sub("", text))
    if caseless:
        text = normalize("NFKD", text.casefold()).replace("ı", "i")
    for typographic, plain in _TYPOGRAPHY.items():
        text = text.replace(typographic, plain)
    return text


def _offsets(text: str, caseless: bool) -> list[int]:
    """Where each character of `text` starts once it is normalised."""
    lengths = {character: len(_normalised(character, caseless)) for character in set(text)}
    return [0, *accumulate(map(lengths.__getitem__, text))]


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` is no part of a longer word, number or emoji."""
    return all(
        _BOUNDARY.match(text, offset) or _JOINING_MARK.match(text, edge)
        for offset, edge in ((start, start), (end, end - 1))
    )


class Phrase:
    """Literal text, found in any spelling and with any spaces, but never inside a longer word."""

    def __init__(self, text: str, any_case: bool = True) -> None:
        self.text, self._caseless = " ".join(text.split()), any_case
        words = (fold(text) if any_case else _normalised(text, caseless=False)).split()
        # A cue of invisible characters alone would vanish.
        self._literal = not words
        pattern = r"\s+".join(map(regex.escape, words or text.split()))
        # İ folds to an i with a second dot.
        self._pattern = regex.compile(pattern.replace("i", "i\u0307?") if any_case else pattern)

    @classmethod
    def to_swap(cls, text: str) -> "Phrase":
        """Capitals are meant: a swap of "US" leaves "us" alone."""
        return cls(text, any_case=text == text.lower())

    def spans(self, text: str) -> Iterator[Span]:
        if self._literal:
            yield from (found.span() for found in self._pattern.finditer(text))
            return
        done = 0
        for start, end in self._matches(text):
            whole = start >= done and is_whole(text, start, end)
            if whole and not _differs_by_dotless_i(self.text, text[start:end]):
                done = end
                yield start, end

    def occurs_in(self, parts: Parts) -> bool:
        return any(next(self.spans(part), None) for part in parts)

    def _matches(self, text: str) -> Iterator[Span]:
        """Search the normalised text, and map the matches of whole characters back to `text`."""
        normalised = _normalised(text, self._caseless)
        spans = (found.span() for found in self._pattern.finditer(normalised, overlapped=True))
        if text.isascii():
            yield from spans
        elif self._pattern.search(normalised):
            offsets = _offsets(text, self._caseless)
            for first, last in spans:
                start, end = bisect_right(offsets, first) - 1, bisect_right(offsets, last) - 1
                if (offsets[start], offsets[end]) == (first, last):
                    yield start, end


def _differs_by_dotless_i(one: str, other: str) -> bool:
    """In Turkish, I is the capital of ı, but "sık" and "sik" are different words."""
    if "ı" not in one + other:
        return False
    letters = (_ANY_I.findall(normalize("NFKD", text)) for text in (one, other))
    return any(set(pair) == {"i", "ı"} for pair in zip(*letters, strict=False))
