"""Finding a literal piece of text, putting it into other texts, and taking it out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import regex

from causalconcept.text.segmentation import Span, is_spaced, word_spans

Parts = tuple[str, ...]  # one text, or the two of a pair
# A match is no part of a character, such as a joined emoji. U+FE0F only asks for its picture.
_WHOLE = r"(?<!\u200d){}\ufe0f?+(?![\p{{GCB=Extend}}\p{{GCB=ZWJ}}\p{{GCB=SpacingMark}}])"


class Phrase:
    """Literal text, found in any case and with any spaces, but never inside a longer word."""

    def __init__(self, text: str, any_case: bool = True) -> None:
        self.text = " ".join(text.split())
        literal = r"\s+".join(map(regex.escape, text.split()))
        self._pattern = regex.compile(_WHOLE.format(literal), regex.IGNORECASE if any_case else 0)

    @classmethod
    def to_swap(cls, text: str) -> "Phrase":
        """Capitals are meant: a swap of "US" leaves "us" alone."""
        return cls(text, any_case=text == text.lower())

    def spans(self, text: str) -> Iterator[Span]:
        done = 0
        for found in self._pattern.finditer(text, overlapped=True):
            start, end = found.span()
            if start >= done and not (_inside_a_word(text, start) or _inside_a_word(text, end)):
                done = end
                yield start, end

    def occurs_in(self, parts: Parts) -> bool:
        return any(next(self.spans(part), None) for part in parts)


def _inside_a_word(text: str, place: int) -> bool:
    return 0 < place < len(text) and is_spaced(text[place - 1]) and is_spaced(text[place])


@dataclass(frozen=True)
class Placement:
    """How a phrase stands in one text, so that it can be put into another in the same way."""

    form: str
    part: int
    place: float  # from 0, before the first word, to 1, after the last
    clings_left: bool = False
    clings_right: bool = False


def placements_of(phrase: Phrase, texts: Iterable[Parts]) -> Iterator[Placement]:
    """Yield the phrase's first placement in each part that has it."""
    for parts in texts:
        for number, part in enumerate(parts):
            if span := next(phrase.spans(part), None):
                before, form, after = part[: span[0]], part[slice(*span)], part[span[1] :]
                left, right = (sum(1 for _ in word_spans(side)) for side in (before, after))
                # A word that happens to touch a comma does not cling, but a mark does.
                clings_left = bool(before[-1:].strip()) and not is_spaced(form[0])
                clings_right = bool(after[:1].strip()) and not is_spaced(form[-1])
                place = left / max(1, left + right)
                yield Placement(form, number, place, clings_left, clings_right)


def insert(parts: Parts, placement: Placement) -> Parts:
    text = parts[placement.part]
    cuts = [*(start for start, _ in word_spans(text)), len(text)]
    cut = cuts[round(placement.place * (len(cuts) - 1))]
    before, after = text[:cut].rstrip(), text[cut:]
    left = "" if placement.clings_left or not before else text[len(before) : cut] or " "
    right = "" if placement.clings_right or not after else " "
    edited = f"{before}{left}{placement.form}{right}{after}"
    return (*parts[: placement.part], edited, *parts[placement.part + 1 :])


def replace_spans(text: str, spans: Sequence[Span], forms: Sequence[str]) -> str:
    """Put each form in the place of its span. An empty one takes a space with it."""
    for (start, end), form in sorted(zip(spans, forms, strict=True), reverse=True):
        before, after = text[:start], text[end:]
        if not form and (not before or before[-1].isspace()):
            before, after = (before, after.lstrip()) if after.strip() else (before.rstrip(), "")
        elif not form and after and is_spaced(before[-1]) and is_spaced(after[0]):
            form = " "
        text = f"{before}{form}{after}"
    return text


def remove(parts: Parts, phrases: Iterable[Phrase]) -> Parts:
    # The longest first, as one may hold another.
    for phrase in sorted(phrases, key=lambda phrase: -len(phrase.text)):
        parts = substitute(parts, phrase, "")
    return parts


def substitute(parts: Parts, phrase: Phrase, new: str) -> Parts:
    """Replace the phrase wherever it stands. Capitals that it has only there pass on to `new`."""

    def edit(text: str) -> str:
        spans = list(phrase.spans(text))
        forms = [_cased(new, text[start:end], phrase.text) for start, end in spans]
        return replace_spans(text, spans, forms)

    return tuple(map(edit, parts))


def _cased(new: str, found: str, given: str) -> str:
    if found.isupper() and len(found) > 1 and not given.isupper():
        return new.upper()
    return new[:1].upper() + new[1:] if found[0].isupper() and not given[0].isupper() else new
