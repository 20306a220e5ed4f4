"""The edits that test a suspected cue, and the harmless edits that they are compared with."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import torch
from torch import Tensor

from causalconcept.shortcuts.corpus import COUNTED_CHARACTERS, Corpus
from causalconcept.text import editing
from causalconcept.text.editing import Placement
from causalconcept.text.matching import Parts, Phrase, fold
from causalconcept.text.segmentation import Span, unit_spans

_MOST_PLACEMENTS = 200
_FIXED_POSITION = 0.9
_FILLERS = 8
_COUNTED_TEXTS = 3000
# With fewer texts than this, that a word goes with no class says little.
_FILLER_TEXTS = 10
_PLAIN_MARKS = (",", ";", "-", ":")


def is_mark(text: str) -> bool:
    return not any(map(str.isalnum, text))


@dataclass(frozen=True)
class Suspect:
    """Phrases of which a text needs all, if they act `together`, and otherwise any."""

    phrases: tuple[Phrase, ...]
    placements: tuple[list[Placement], ...]  # of each phrase; none for one that never occurs
    together: bool = False

    @classmethod
    def seen_in(cls, corpus: Corpus, texts: Sequence[str], together: bool = False) -> "Suspect":
        phrases, found = tuple(map(Phrase, texts)), []
        for phrase in phrases:
            placements = editing.placements_of(phrase, (row.parts for row in corpus.rows))
            found.append(list(islice(placements, _MOST_PLACEMENTS)))
        return cls(phrases, tuple(found), together)

    @property
    def texts(self) -> list[str]:
        return [phrase.text for phrase in self.phrases]

    @property
    def kind(self) -> str:
        if len(self.phrases) > 1:
            return "together" if self.together else "family"
        (text,) = self.texts
        return "mark" if is_mark(text) else "word" if len(list(unit_spans(text))) == 1 else "phrase"

    @property
    def position(self) -> str | None:
        places = [own.place for placements in self.placements for own in placements]
        for name, place in (("start", 0), ("end", 1)):
            if len(places) >= 5 and places.count(place) >= _FIXED_POSITION * len(places):
                return name
        return None

    def presence(self, corpus: Corpus) -> tuple[Tensor, Tensor]:
        """Mark the rows that have the cue, and those that have none of its phrases."""
        found = torch.stack([corpus.having(phrase) for phrase in self.phrases])
        return found.all(0) if self.together else found.any(0), ~found.any(0)

    def draw(self, chance: random.Random) -> list[Placement]:
        """Choose how to put it into one text: as it stands in one of its own, or else anywhere."""
        members = list(zip(self.phrases, self.placements, strict=True))
        return [
            chance.choice(placements) if placements else Placement(phrase.text, 0, chance.random())
            for phrase, placements in (members if self.together else [chance.choice(members)])
        ]

    def variants(self, parts: int) -> list["Suspect"]:
        """Give each way to insert it that could act differently from the others.

        Those are each text of a pair, and the spelling that was typed if it is not the usual one.
        """
        members = list(zip(self.phrases, self.placements, strict=True))
        found = [
            tuple(_in_part(phrase, placements, part) for phrase, placements in members)
            for part in range(parts)
        ]
        # Phrases that act together may need to stand in different texts of a pair.
        found += [self.placements] * (self.together and parts > 1)
        if any(own and _usual_form(own) != phrase.text for phrase, own in members):
            found += [
                tuple(
                    [replace(placement, form=phrase.text) for placement in placements]
                    for phrase, placements in zip(self.phrases, variant, strict=True)
                )
                for variant in found
            ]
        return [replace(self, placements=variant) for variant in found]

    def remove(self, parts: Parts) -> Parts:
        return editing.remove(parts, self.phrases)


def _in_part(phrase: Phrase, placements: list[Placement], part: int) -> list[Placement]:
    anywhere = [Placement(phrase.text, part, step / 20) for step in range(21)]
    moved = [replace(own, part=part) for own in placements]
    return [own for own in placements if own.part == part] or moved or anywhere


def _usual_form(placements: list[Placement]) -> str:
    return Counter(own.form for own in placements).most_common(1)[0][0]


def put_in(parts: Parts, placements: Sequence[Placement]) -> Parts:
    for placement in placements:
        parts = editing.insert(parts, placement)
    return parts


class Controls:
    """Harmless edits. They use words and marks of the texts that go with no class."""

    def __init__(self, corpus: Corpus) -> None:
        corpus = corpus.select(range(min(len(corpus), _COUNTED_TEXTS)))
        owners = corpus.ngrams(1)
        strengths = corpus.association(list(owners.values())).abs().amax(1).tolist()
        self._counts = {unit: len(places) for unit, places in owners.items()}
        self._strengths = dict(zip(owners, strengths, strict=True))
        # A folded word, such as "strasse", may be one that the model has never seen.
        texts = (part[:COUNTED_CHARACTERS] for row in corpus.rows for part in row.parts)
        units = dict.fromkeys(text[slice(*span)] for text in texts for span in unit_spans(text))
        self._spellings = {fold(unit): unit.lower() for unit in reversed(units)}
        self._known: dict[tuple[str, frozenset[str]], list[str]] = {}

    def fillers(self, unit: str, avoided: frozenset[str]) -> list[str]:
        """Of the words, or marks, that are about as common as `unit`, give the most neutral."""
        if (unit := fold(unit), avoided) not in self._known:
            count, mark = max(_FILLER_TEXTS, self._counts.get(unit, 0)), is_mark(unit)
            alike = [own for own in self._counts if is_mark(own) == mark and own not in avoided]
            alike.sort(key=lambda own: abs(math.log(self._counts[own] / count)))
            neutral = sorted(alike[: 5 * _FILLERS], key=self._strengths.__getitem__)
            neutral = [self._spellings.get(own, own) for own in neutral]
            spare = [own for own in _PLAIN_MARKS if own not in avoided] or ["."]
            self._known[unit, avoided] = neutral[: min(_FILLERS, len(neutral) // 2)] or spare
        return self._known[unit, avoided]

    def in_place_of(
        self, placements: Sequence[Placement], phrases: Sequence[Phrase], chance: random.Random
    ) -> list[Placement]:
        """Give the same placements, with a filler for each word and mark."""
        avoided = _units_of(phrases)

        def harmless(form: str) -> str:
            spans = list(unit_spans(form))
            units = (form[start:end] for start, end in spans)
            fillers = [chance.choice(self.fillers(unit, avoided)) for unit in units]
            return editing.replace_spans(form, spans, fillers)

        return [replace(own, form=harmless(own.form)) for own in placements]

    def edit_elsewhere(
        self, parts: Parts, phrases: Sequence[Phrase], chance: random.Random, swap: bool = False
    ) -> Parts:
        """Remove as many other words or marks as the phrases have there, or `swap` fillers in."""
        avoided, edited = _units_of(phrases), []
        for text in parts:
            taken = [
                span for own in phrases for span in islice(own.spans(text), COUNTED_CHARACTERS)
            ]
            own: list[Span] = []
            others: list[Span] = []
            # Of a long text, only the part around the cue's first occurrence.
            offset = max(0, min(taken, default=(0, 0))[0] - COUNTED_CHARACTERS // 2)
            taken = [span for span in taken if span[0] < offset + COUNTED_CHARACTERS]
            for span in unit_spans(text[offset : offset + COUNTED_CHARACTERS]):
                start, end = span[0] + offset, span[1] + offset
                inside = any(start < last and first < end for first, last in taken)
                (own if inside else others).append((start, end))
            chance.shuffle(others)
            marks = all(is_mark(text[start:end]) for start, end in own)
            others.sort(key=lambda span: is_mark(text[slice(*span)]) != marks)
            chosen = others[: len(own)]
            units = [text[start:end] for start, end in chosen]
            forms = [chance.choice(self.fillers(unit, avoided)) if swap else "" for unit in units]
            edited.append(editing.replace_spans(text, chosen, forms))
        return tuple(edited)


def _units_of(phrases: Sequence[Phrase]) -> frozenset[str]:
    texts = [phrase.text for phrase in phrases]
    return frozenset(fold(text[start:end]) for text in texts for start, end in unit_spans(text))
