"""Inserting, deleting and replacing a phrase, with the rest of the text left as it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from causalconcept.text.matching import Parts, Phrase, is_whole
from causalconcept.text.segmentation import Span, is_spaced, word_spans

# Characters searched for a gap between words, on each side of where an insertion belongs.
_WINDOW = 200
_SPACE = regex.compile(r"\p{Zs}")
# Line breaks and tabs are layout, which a model may read.
_LAYOUT = regex.compile(r"[^\S\p{Zs}]")
_OPENS = regex.compile(r"""(?:[\p{Ps}\p{Pi}¿¡]|(?<!\S)["'])\Z""")
_CLOSES = regex.compile(r"""[\p{Pe}\p{Pf}\p{Term}…"'](?!\w)""")


@dataclass(frozen=True)
class Placement:
    """How a phrase stands in one text, so that it can be inserted into another in the same way."""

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
                before, after = part[: span[0]], part[span[1] :]
                form = " ".join(part[slice(*span)].split())
                left, right = len(before.strip()), len(after.strip())
                # A word that happens to touch a comma does not cling, but a mark does.
                clings_left = bool(before[-1:].strip()) and not is_spaced(form[0])
                clings_right = bool(after[:1].strip()) and not _ends_in_word(form)
                place = left / max(1, left + right)
                yield Placement(form, number, place, clings_left, clings_right)


def insert(parts: Parts, placement: Placement) -> Parts:
    """Insert at the nearest place where the form stands whole and deleting it restores the text."""
    text, form = parts[placement.part], placement.form
    for head, tail in _insertions(text, placement):
        edited, span = head + form + tail, (len(head), len(head) + len(form))
        if is_whole(edited, *span) and replace_spans(edited, [span], [""]) == text:
            break
    return (*parts[: placement.part], edited, *parts[placement.part + 1 :])


def _insertions(text: str, placement: Placement) -> Iterator[tuple[str, str]]:
    """Yield what could stand before and after the form, the most fitting first."""
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    target = round(first + placement.place * (last - first))
    offset = max(0, target - _WINDOW)
    words = pairwise(word_spans(text[offset : target + _WINDOW]))
    gaps = [(first, first), (last, last), *((offset + a[1], offset + b[0]) for a, b in words)]
    for start, end in sorted(gaps, key=lambda gap: abs(gap[0] - target)):
        inner = first < start < last
        if not text or (inner and (start == end or placement.clings_left & placement.clings_right)):
            yield text[:start], text[end:]
        if placement.clings_left and start > first:
            yield text[:start], text[start:]
        if placement.clings_right and end < last:
            yield text[:end], text[end:]
        yield (text[:end], f" {text[end:]}") if end < last else (f"{text[:end]} ", text[end:])
    # For a form that is whole nowhere, such as a lone combining mark.
    yield f"{text} ", ""


def replace_spans(text: str, spans: Sequence[Span], forms: Sequence[str]) -> str:
    """Put each form in the place of its span. An empty one takes one space with it."""
    pieces, before, done = [], "", 0
    for (start, end), form in sorted(zip(spans, forms, strict=True)):
        # `before` holds back the last characters, as a deletion may take one.
        before, found, done = before + text[done:start], text[start:end], end
        if layout := "".join(_LAYOUT.findall(found)):
            head, _, tail = form.partition(" ")
            form = head + layout + tail
        if not form:
            before, skipped = _close_gap(before, found, text[end : end + 2])
            done += skipped
        before += form
        pieces.append(before[:-4])
        before = before[-4:]
    return "".join([*pieces, before, text[done:]])


def _close_gap(before: str, deleted: str, after: str) -> tuple[str, int]:
    """Give the text before a deletion, and how many characters after it go too."""
    left, right = before[-1:], after[:1]
    opens = is_spaced(deleted[0]) and _OPENS.search(before[-2:])
    if _SPACE.match(right) and (not left.strip() or opens):
        return before, 1
    closes = _ends_in_word(deleted) and _CLOSES.match(after)
    if _SPACE.match(left) and (not right.strip() or closes):
        return before[:-1], 0
    # "and/or" must not become "andor".
    return before + " " * (_ends_in_word(before) and is_spaced(right)), 0


def _ends_in_word(text: str) -> bool:
    return is_spaced(text[-1:])


def remove(parts: Parts, phrases: Iterable[Phrase]) -> Parts:
    # The longest first, as one may hold another.
    for phrase in sorted(phrases, key=lambda phrase: -len(phrase.text)):
        parts = substitute(parts, phrase, lambda *_: "")
    return parts


def substitute(parts: Parts, phrase: Phrase, spell: Callable[[str, Span], str]) -> Parts:
    """Replace the phrase wherever it stands, by what `spell` gives for that text and span."""

    def edit(text: str) -> str:
        spans = list(phrase.spans(text))
        return replace_spans(text, spans, [spell(text, span) for span in spans])

    return tuple(map(edit, parts))
