"""Proving cues and swaps that were named beforehand, and so need no search."""

import random
from collections.abc import Sequence

from torch import Tensor

from causalconcept.cue_results import Cue, Swap
from causalconcept.errors import InputError
from causalconcept.models.task import Task
from causalconcept.shortcuts import comparisons
from causalconcept.shortcuts.corpus import Corpus, places_where
from causalconcept.shortcuts.edits import Controls, Suspect
from causalconcept.shortcuts.flips import Comparison
from causalconcept.shortcuts.gate import Gate, Measurement, run_gate, texts_needed
from causalconcept.shortcuts.signs import describe_cue, worst_rate
from causalconcept.text.casing import Casing
from causalconcept.text.matching import Parts, Phrase, fold

# For each edit and class. It gives a rate an interval of at most five points each way.
MOST_TEXTS = 400
# More than this many are a family, and would make nonsense of a text if all were put in.
_MOST_TOGETHER = 3


def suspects_of(texts: Sequence[str], corpus: Corpus) -> list[Suspect]:
    """Give each text alone and, since they may act only together, a few of them as one."""
    groups = [[text] for text in texts] + [list(texts)] * (1 < len(texts) <= _MOST_TOGETHER)
    return [Suspect.seen_in(corpus, group, together=len(group) > 1) for group in groups]


class Prover:
    """Tries cues and swaps on one corpus, and gates on all that it has tried."""

    def __init__(self, corpus: Corpus, seed: int, max_flips: float | None) -> None:
        self._corpus, self._seed, self._max_flips = corpus, seed, max_flips
        self._controls = Controls(corpus)
        self._most = max(MOST_TEXTS, texts_needed(max_flips or 0))
        self._measurements: list[Measurement] = []

    def cue(self, suspect: Suspect, toward: int | None = None) -> Cue:
        """Without `toward`, the cue's class is the one that its edits favour most."""
        corpus, rng = self._corpus, random.Random(self._seed)
        present, _ = suspect.presence(corpus)
        insertions = (
            self._compare(~present, comparisons.insertions(variant, self._controls, rng))
            for variant in suspect.variants(len(corpus.rows[0].parts))
        )
        added = max(insertions, key=lambda own: (worst_rate(own.proof(0)), len(own.edit.edited)))
        removed = self._compare(present, comparisons.deletions(suspect, self._controls, rng))
        if toward is None:
            toward = int((_gains(added) - _gains(removed)).argmax())
        proofs = (
            added.proof(toward, _can_flip(added, toward, has_class=False)),
            removed.proof(toward, _can_flip(removed, toward, has_class=True)),
        )
        cue = describe_cue(suspect, toward, *proofs, corpus)
        self._measurements.append(Measurement(cue, _evidence(corpus, added, removed)))
        return cue

    def swap(self, old: str, new: str) -> Swap:
        corpus, phrase, rng = self._corpus, Phrase.to_swap(old), random.Random(self._seed)
        present = corpus.having(phrase)
        owners = corpus.select(places_where(present))
        casing = Casing.of(phrase, new, [part for row in corpus.rows for part in row.parts])
        swapped = self._compare(present, comparisons.swaps(phrase, casing, self._controls, rng))
        toward = int(_gains(swapped).argmax())
        proof = swapped.proof(toward, _can_flip(swapped, toward, has_class=False))
        swap = Swap(
            old=old,
            new=new,
            pushes_toward=corpus.predictor.labels[toward],
            flip_rate=worst_rate(proof),
            share=round(float(present.double().mean()), 6),
            swapped=proof,
        )
        self._measurements.append(Measurement(swap, _evidence(owners, swapped)))
        return swap

    def check_tried(self) -> None:
        for own in self._measurements:
            if not any(texts for _, texts in own.evidence.values()):
                text = own.found.old if isinstance(own.found, Swap) else own.found.texts[0]
                raise InputError(
                    f"No edit of '{text}' changes what the model reads. If it stands only past "
                    "the part of these texts that the model reads, raise --max-length."
                )

    def gate(self) -> Gate:
        if self._max_flips is None:
            return Gate([], [])
        return run_gate(self._measurements, self._corpus, self._max_flips)

    def _compare(self, rows: Tensor, edit: comparisons.Edit) -> Comparison:
        return comparisons.compare(self._corpus.select(places_where(rows)), edit, self._most)


def _gains(comparison: Comparison) -> Tensor:
    """Each class's gain in probability, scaled so that a common class does not outvote a rare."""
    trial = comparison.edit
    gains = trial.after.probabilities - trial.before.probabilities
    means = (gains[mask].sum(0) / mask.sum().sqrt() for mask in trial.before.classes.values())
    return sum(means, gains.new_zeros(gains.shape[1]))


def _can_flip(comparison: Comparison, toward: int, has_class: bool) -> Tensor | None:
    """With several labels, a cue may also switch one off, so any text can flip."""
    before = comparison.edit.before
    single = before.predictor.task is Task.SINGLE_LABEL
    return before.predicted[:, toward] == has_class if single else None


def _evidence(corpus: Corpus, *results: Comparison) -> dict[str, tuple[int, int]]:
    """Texts that differ only in case or spacing count once."""
    flipped: dict[str, dict[Parts, bool]] = {name: {} for name in corpus.classes}
    for trial in (comparison.edit for comparison in results):
        rows, flips = trial.before.rows, trial.flips.tolist()
        keys = [tuple(" ".join(fold(part).split()) for part in row.parts) for row in rows]
        for name, mask in trial.before.classes.items():
            for place in places_where(mask):
                flipped[name][keys[place]] = flips[place] or flipped[name].get(keys[place], False)
    return {name: (sum(own.values()), len(own)) for name, own in flipped.items()}
