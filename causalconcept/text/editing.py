"""Inserting, deleting and replacing a phrase, while keeping the rest of the text unchanged."""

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
    """How a phrase occurs in one text, so that it can be inserted into another in the same way.

    Attributes:
        form: Its spelling.
        part: Which text of a pair it is in.
        position: From 0, before the first word, to 1, after the last.
        attached_left: Whether no space precedes it.
        attached_right: Whether no space follows it.
    """

    form: str
    part: int
    position: float
    attached_left: bool = False
    attached_right: bool = False


def placements_of(phrase: Phrase, texts: Iterable[Parts]) -> Iterator[Placement]:
    """Yield the placement of a phrase's first occurrence in each text that has it.

    Args:
        phrase: The phrase.
        texts: Texts or pairs.
    """
    for parts in texts:
        for number, part in enumerate(parts):
            if span := next(phrase.spans(part), None):
                before, after = part[: span[0]], part[span[1] :]
                form = " ".join(part[slice(*span)].split())
                left, right = len(before.strip()), len(after.strip())
                # Only marks count as attached, and not a word that happens to touch a comma.
                attached_left = bool(before[-1:].strip()) and not is_spaced(form[0])
                attached_right = bool(after[:1].strip()) and not _ends_in_word(form)
                position = left / max(1, left + right)
                yield Placement(form, number, position, attached_left, attached_right)


def insert(parts: Parts, placement: Placement) -> Parts:
    """Insert a phrase at the nearest word boundary from which deleting it restores the text.

    Args:
        parts: A text or pair.
        placement: What to insert, and roughly where.
    """
    text, form = parts[placement.part], placement.form
    for head, tail in _insertions(text, placement):
        edited, span = head + form + tail, (len(head), len(head) + len(form))
        if is_whole(edited, *span) and replace_spans(edited, [span], [""]) == text:
            break
    return (*parts[: placement.part], edited, *parts[placement.part + 1 :])


def _insertions(text: str, placement: Placement) -> Iterator[tuple[str, str]]:
    """Yield the text before and after each possible insertion point, best first."""
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    target = round(first + placement.position * (last - first))
    offset = max(0, target - _WINDOW)
    words = pairwise(word_spans(text[offset : target + _WINDOW]))
    gaps = [(first, first), (last, last), *((offset + a[1], offset + b[0]) for a, b in words)]
    for start, end in sorted(gaps, key=lambda gap: abs(gap[0] - target)):
        inner = first < start < last
        if not text or (
            inner and (start == end or placement.attached_left & placement.attached_right)
        ):
            yield text[:start], text[end:]
        if placement.attached_left and start > first:
            yield text[:start], text[start:]
        if placement.attached_right and end < last:
            yield text[:end], text[end:]
        yield (text[:end], f" {text[end:]}") if end < last else (f"{text[:end]} ", text[end:])
    # The fallback for a form that never stands alone, such as a combining mark.
    yield f"{text} ", ""


def replace_spans(text: str, spans: Sequence[Span], forms: Sequence[str]) -> str:
    """Replace parts of a text.

    Args:
        text: The text.
        spans: The start and end of each part.
        forms: Each one's replacement. An empty one also deletes one adjacent space.
    """
    pieces, before, done = [], "", 0
    for (start, end), form in sorted(zip(spans, forms, strict=True)):
        # `before` buffers the last few characters, as a deletion may remove one of them.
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
    """Fix the spacing at a deletion. Return the text before it, and how much to skip after it."""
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
    """Delete every occurrence of some phrases.

    Args:
        parts: A text or pair.
        phrases: The phrases.
    """
    # The longest first, as one may contain another.
    for phrase in sorted(phrases, key=lambda phrase: -len(phrase.text)):
        parts = substitute(parts, phrase, lambda *_: "")
    return parts


def substitute(parts: Parts, phrase: Phrase, spell: Callable[[str, Span], str]) -> Parts:
    """Replace every occurrence of a phrase.

    Args:
        parts: A text or pair.
        phrase: The phrase.
        spell: Maps a text and an occurrence's span to its replacement.
    """

    def edit(text: str) -> str:
        spans = list(phrase.spans(text))
        return replace_spans(text, spans, [spell(text, span) for span in spans])

    return tuple(map(edit, parts))
