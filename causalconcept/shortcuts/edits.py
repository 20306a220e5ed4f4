"""Inserting and deleting a candidate cue, and the control edits that these are compared with."""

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

# Inserting more cues than this at once would make nonsense of a text.
MAX_TOGETHER = 3
_MAX_PLACEMENTS = 200
_FIXED_POSITION = 0.9
_FILLERS = 8
_COUNTED_TEXTS = 3000
# In fewer texts than this, a word's lack of association with any class says little.
_FILLER_TEXTS = 10
_RARE_WORD = "x" * 20
_PLAIN_MARKS = (",", ";", "-", ":")


def is_mark(text: str) -> bool:
    """Whether a text has no letter or digit, as punctuation and emoji do."""
    return not any(map(str.isalnum, text))


@dataclass(frozen=True)
class Candidate:
    """A candidate cue: one or more phrases, with how they occur in the texts.

    Attributes:
        phrases: Its phrases.
        placements: Each phrase's observed spellings and positions; empty if it never occurs.
        together: Whether a text needs all of the phrases to have the cue, instead of any.
    """

    phrases: tuple[Phrase, ...]
    placements: tuple[list[Placement], ...]
    together: bool = False

    @classmethod
    def seen_in(
        cls, corpus: Sequence[Parts], texts: Sequence[str], together: bool = False
    ) -> "Candidate":
        """Make a candidate from the phrases `texts`, and collect their placements in `corpus`."""
        phrases, found = tuple(map(Phrase, texts)), []
        for phrase in phrases:
            placements = editing.placements_of(phrase, corpus)
            found.append(list(islice(placements, _MAX_PLACEMENTS)))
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
        """Return "start" or "end" if the cue is nearly always there, and otherwise None."""
        positions = [
            placement.position for placements in self.placements for placement in placements
        ]
        for name, value in (("start", 0), ("end", 1)):
            if len(positions) >= 5 and positions.count(value) >= _FIXED_POSITION * len(positions):
                return name
        return None

    def presence(self, corpus: Corpus) -> tuple[Tensor, Tensor]:
        """Mask the rows that have the cue, and those that have none of its phrases."""
        found = torch.stack([corpus.containing(phrase) for phrase in self.phrases])
        return found.all(0) if self.together else found.any(0), ~found.any(0)

    def draw(self, rng: random.Random) -> list[Placement]:
        """Sample the placements for one insertion: observed ones, or else a random position."""
        members = list(zip(self.phrases, self.placements, strict=True))
        return [
            rng.choice(placements) if placements else Placement(phrase.text, 0, rng.random())
            for phrase, placements in (members if self.together else [rng.choice(members)])
        ]

    def variants(self, parts: int) -> list["Candidate"]:
        """List the ways of inserting the cue that a model could treat differently.

        These are each text of a pair, and the user's spelling if it is not the most common one.
        """
        members = list(zip(self.phrases, self.placements, strict=True))
        variants = [
            tuple(_in_part(phrase, placements, part) for phrase, placements in members)
            for part in range(parts)
        ]
        # Interacting phrases may need to be in different texts of a pair.
        variants += [self.placements] * (self.together and parts > 1)
        if any(observed and _usual_form(observed) != phrase.text for phrase, observed in members):
            variants += [
                tuple(
                    [replace(placement, form=phrase.text) for placement in placements]
                    for phrase, placements in zip(self.phrases, variant, strict=True)
                )
                for variant in variants
            ]
        return [replace(self, placements=variant) for variant in variants]

    def remove(self, parts: Parts) -> Parts:
        return editing.remove(parts, self.phrases)


def _in_part(phrase: Phrase, placements: list[Placement], part: int) -> list[Placement]:
    """The phrase's placements in one text of a pair; if it has none, moved or spread ones."""
    anywhere = [Placement(phrase.text, part, step / 20) for step in range(21)]
    moved = [replace(placement, part=part) for placement in placements]
    return [placement for placement in placements if placement.part == part] or moved or anywhere


def _usual_form(placements: list[Placement]) -> str:
    return Counter(placement.form for placement in placements).most_common(1)[0][0]


def insert_all(parts: Parts, placements: Sequence[Placement]) -> Parts:
    for placement in placements:
        parts = editing.insert(parts, placement)
    return parts


class Controls:
    """Makes control edits from fillers: words and marks of the corpus that predict no class."""

    def __init__(self, corpus: Corpus) -> None:
        corpus = corpus.select(range(min(len(corpus), _COUNTED_TEXTS)))
        row_indices = corpus.ngrams(1)
        strengths = corpus.association(list(row_indices.values())).abs().amax(1).tolist()
        self._counts = {unit: len(indices) for unit, indices in row_indices.items()}
        self._strengths = dict(zip(row_indices, strengths, strict=True))
        # Keep real spellings, as a case-folded one such as "strasse" may be out of vocabulary.
        texts = (part[:COUNTED_CHARACTERS] for row in corpus.rows for part in row.parts)
        units = dict.fromkeys(text[slice(*span)] for text in texts for span in unit_spans(text))
        self._spellings = {fold(unit): unit.lower() for unit in reversed(units)}
        self._cache: dict[tuple[str, frozenset[str]], list[str]] = {}

    def fillers(self, unit: str, avoided: frozenset[str]) -> list[str]:
        """The most neutral of the words, or marks, that are about as frequent as `unit`."""
        if (unit := fold(unit), avoided) not in self._cache:
            count, mark = max(_FILLER_TEXTS, self._counts.get(unit, 0)), is_mark(unit)
            candidates = [
                word for word in self._counts if is_mark(word) == mark and word not in avoided
            ]
            candidates.sort(key=lambda word: abs(math.log(self._counts[word] / count)))
            neutral = sorted(candidates[: 5 * _FILLERS], key=self._strengths.__getitem__)
            neutral = [self._spellings.get(word, word) for word in neutral]
            spare = [word for word in _PLAIN_MARKS if word not in avoided] or ["."]
            self._cache[unit, avoided] = neutral[: min(_FILLERS, len(neutral) // 2)] or spare
        return self._cache[unit, avoided]

    def insert_word(self, text: str, rng: random.Random) -> str:
        """The control for a check: insert one neutral word anywhere."""
        word = rng.choice(self.fillers(_RARE_WORD, frozenset()))
        return editing.insert((text,), Placement(word, 0, rng.random()))[0]

    def control_placements(
        self, placements: Sequence[Placement], phrases: Sequence[Phrase], rng: random.Random
    ) -> list[Placement]:
        """The control for an insertion: the same placements, filled with neutral words."""
        avoided = _units_of(phrases)

        def with_fillers(form: str) -> str:
            spans = list(unit_spans(form))
            units = (form[start:end] for start, end in spans)
            fillers = [rng.choice(self.fillers(unit, avoided)) for unit in units]
            return editing.replace_spans(form, spans, fillers)

        return [replace(placement, form=with_fillers(placement.form)) for placement in placements]

    def edit_elsewhere(
        self, parts: Parts, phrases: Sequence[Phrase], rng: random.Random, swap: bool = False
    ) -> Parts:
        """The control for a deletion: delete as many other words, or with `swap` replace them."""
        avoided, edited = _units_of(phrases), []
        for text in parts:
            matches = [
                span
                for phrase in phrases
                for span in islice(phrase.spans(text), COUNTED_CHARACTERS)
            ]
            in_cue: list[Span] = []
            others: list[Span] = []
            # In a long text, stay near the cue's first occurrence.
            offset = max(0, min(matches, default=(0, 0))[0] - COUNTED_CHARACTERS // 2)
            matches = [span for span in matches if span[0] < offset + COUNTED_CHARACTERS]
            for span in unit_spans(text[offset : offset + COUNTED_CHARACTERS]):
                start, end = span[0] + offset, span[1] + offset
                inside = any(start < last and first < end for first, last in matches)
                (in_cue if inside else others).append((start, end))
            rng.shuffle(others)
            marks = all(is_mark(text[start:end]) for start, end in in_cue)
            others.sort(key=lambda span: is_mark(text[slice(*span)]) != marks)
            chosen = others[: len(in_cue)]
            units = [text[start:end] for start, end in chosen]
            forms = [rng.choice(self.fillers(unit, avoided)) if swap else "" for unit in units]
            edited.append(editing.replace_spans(text, chosen, forms))
        return tuple(edited)


def _units_of(phrases: Sequence[Phrase]) -> frozenset[str]:
    texts = [phrase.text for phrase in phrases]
    return frozenset(fold(text[start:end]) for text in texts for start, end in unit_spans(text))
