"""Finding a literal phrase in a text, by Unicode's caseless matching and word boundaries."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from unicodedata import normalize

import regex

from causalconcept.text.segmentation import UNSPACED, Span

Parts = tuple[str, ...]  # one text, or the two of a pair

# Default-ignorable characters, such as soft hyphens, except word separators and emoji joiners.
_IGNORABLE = regex.compile(r"[\p{DI}--[\u200b\u200d\p{Block=Tags}]]", regex.V1)
# Typographic quotes and hyphens, which NFKD does not map to ASCII.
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
    """Case-fold and normalise a text, so that all of its spellings compare equal.

    Args:
        text: Any text.
    """
    return _normalised(text, caseless=True).replace("i\u0307", "i")


def _normalised(text: str, caseless: bool) -> str:
    """Normalise character by character, so that `_offsets` can map positions back."""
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
    """Whether `text[start:end]` starts and ends at word boundaries."""
    return all(
        _BOUNDARY.match(text, offset) or _JOINING_MARK.match(text, edge)
        for offset, edge in ((start, start), (end, end - 1))
    )


class Phrase:
    """A literal phrase, matched at word boundaries regardless of normalisation and spacing.

    Args:
        text: The phrase.
        any_case: Whether to ignore case.
    """

    def __init__(self, text: str, any_case: bool = True) -> None:
        self.text, self._caseless = " ".join(text.split()), any_case
        words = (fold(text) if any_case else _normalised(text, caseless=False)).split()
        # Normalising a cue of only invisible characters would leave nothing.
        self._literal = not words
        pattern = r"\s+".join(map(regex.escape, words or text.split()))
        # İ folds to an i with a second dot.
        self._pattern = regex.compile(pattern.replace("i", "i\u0307?") if any_case else pattern)

    @classmethod
    def to_swap(cls, text: str) -> "Phrase":
        """Make the phrase for a swap, which is case-sensitive if it has capitals: "US" is not "us".

        Args:
            text: The swap's first side.
        """
        return cls(text, any_case=text == text.lower())

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the start and end of each occurrence, without overlaps.

        Args:
            text: The text to search.
        """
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
        """Whether the phrase occurs in a text.

        Args:
            parts: A text or pair.
        """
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
