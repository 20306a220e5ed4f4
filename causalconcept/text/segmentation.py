"""Segmenting text in any script into words, keyword terms and punctuation marks.

A word is what lies between spaces, or what ICU's dictionaries find in a script without spaces. A
term is a word without its outer punctuation. A unit is a term or a mark.
"""

import re
from collections.abc import Iterable, Iterator

import regex
from icu4py.breakers import WordBreaker

Span = tuple[int, int]

_BETWEEN_SPACES = re.compile(r"\S+")
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED = regex.compile(UNSPACED)
_IN_WORD = regex.compile(r"\w(?<![\ufe00-\ufe0f\u200d\u20e3])")
_WIDE_PUNCTUATION = regex.compile(r"(?=\p{P})[\p{ea=W}\p{ea=F}\p{ea=H}]")
# What no word starts with: a mark or an invisible character, or a lone っ, ー or ん, which ICU
# leaves over from an inflected Japanese word.
_CONTINUATION = regex.compile(r"[\p{M}\p{Cf}\p{GCB=Extend}\p{GCB=SpacingMark}]|[\p{lb=CJ}ん]$")

_TERM = regex.compile(
    r"""
    (?: https?:// | www\. ) \S+
    | (?= \p{Extended_Pictographic} | \p{Regional_Indicator} | [\d\#*]\ufe0f?\u20e3 ) \X  # emoji
    # Anything else starts as one of these,
    | (?: [\w+-]{1,64} (?: \.[\w+-]{1,64} ){0,4} @ [\w-]+ (?: \.[\w-]+ )+         # a.b@c.de
        | (?: [\w-]{1,64} \. ){1,4} (?: com | org | net | edu | gov | io ) \b     # amazon.com
        | \p{L} (?: [./] \p{L} )+ (?: \.?['’]s )? (?! [\w'’] )                    # U.S, n/a
        | (?: \p{Lu}\p{Ll} \. \p{Lu} | \p{Lu} \. \p{Lu}\p{Ll} ) (?= \. | $ )      # Ph.D, B.Sc
        | [\p{L}\p{N}] [\w\p{N}\p{Cf}]* )
    # and goes on over the marks that belong inside a word.
      (?: (?: [-‐‑'’`´&@$·׳״] | \*+                       # don't, e-mail, AT&T, f**k
            | (?<= \d ) [.,:/٫٬] (?= \d ) )               # 3.5, 1,000, 10:30
          [\p{L}\p{N}] [\w\p{N}\p{Cf}]* )*
    """,
    regex.VERBOSE,
)
_MARK = regex.compile(r"(\X)\1*")


def is_spaced(character: str) -> bool:
    """Whether a character is a word character of a script that puts spaces between words."""
    return bool(_IN_WORD.match(character)) and not _UNSPACED.match(character)


def spaced_spans(text: str) -> Iterator[Span]:
    """Yield the spans of the words of `text.split()`."""
    return (found.span() for found in _BETWEEN_SPACES.finditer(text))


def word_spans(text: str) -> Iterator[Span]:
    """Yield the words' spans: split at spaces, and by ICU in scripts that have none."""
    if text.isascii():
        yield from spaced_spans(text)
        return
    for start, end in spaced_spans(text):
        if _UNSPACED.search(text, start, end):
            yield from _dictionary_spans(text[start:end], start)
        else:
            yield start, end


def _dictionary_spans(run: str, start: int) -> Iterator[Span]:
    """Segment a run without spaces by ICU. Other scripts, as in "e-mail", stay whole."""
    end, previous = start, None
    # Add up the segments' lengths, as ICU's offsets count UTF-16 code units.
    for segment in WordBreaker(run, "und"):
        if previous is None or not _CONTINUATION.match(segment):
            kind = _kind(segment)
            if previous is not None and (kind == "unspaced" or kind != previous):
                yield start, end
                start = end
            previous = kind
        end += len(segment)
    yield start, end


def _kind(segment: str) -> str:
    if _UNSPACED.search(segment):
        return "unspaced"
    return "punctuation" if _WIDE_PUNCTUATION.match(segment) else "other"


def term_spans(text: str, words: Iterable[Span]) -> Iterator[Span]:
    """Split `words` into their terms and the punctuation around those, as in "best.would!!"."""
    for start, end in words:
        if not (text[start:end].isalnum() and text[start:end].isascii()):
            for first, last in [term.span() for term in _TERM.finditer(text, start, end)]:
                yield from [(start, first)] * (start < first)
                yield first, (start := last)
        yield from [(start, end)] * (start < end)


def unit_spans(text: str) -> Iterator[Span]:
    """Yield the spans of the terms and of the marks, such as "(" or "!!", that cues are made of.

    Args:
        text: Any text.
    """
    for start, end in word_spans(text):
        if text[start:end].isalnum():
            yield start, end
            continue
        for term in _TERM.finditer(text, start, end):
            yield from (mark.span() for mark in _MARK.finditer(text, start, term.start()))
            yield term.span()
            start = term.end()
        yield from (mark.span() for mark in _MARK.finditer(text, start, end))
