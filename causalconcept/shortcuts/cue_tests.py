"""Testing the cues and swaps that a user names."""

import random
from collections.abc import Sequence

from torch import Tensor

from causalconcept.cue_results import Cue, Swap
from causalconcept.errors import InputError
from causalconcept.models.task import Task
from causalconcept.shortcuts import comparisons
from causalconcept.shortcuts.corpus import Corpus, indices_where
from causalconcept.shortcuts.edits import Candidate, Controls
from causalconcept.shortcuts.flips import ControlledTrial
from causalconcept.shortcuts.gate import Gate, Measurement, run_gate, texts_needed
from causalconcept.shortcuts.signs import describe_cue, worst_rate
from causalconcept.text.casing import Casing
from causalconcept.text.matching import Parts, Phrase, fold

# For each edit and class. A flip rate's 95% interval is then within five points each way.
_MAX_TEXTS = 400
# Inserting more cues than this at once would make nonsense of a text.
_MAX_TOGETHER = 3


def named_candidates(texts: Sequence[str], corpus: Corpus) -> list[Candidate]:
    """Return a candidate for each text, and for two or three texts also their conjunction."""
    groups = [[text] for text in texts] + [list(texts)] * (1 < len(texts) <= _MAX_TOGETHER)
    return [Candidate.seen_in(corpus, group, together=len(group) > 1) for group in groups]


class CueTester:
    """Tests cues and swaps on one corpus, and applies the gate to all that it has tested."""

    def __init__(self, corpus: Corpus, seed: int, max_flips: float | None) -> None:
        self._corpus, self._seed, self._max_flips = corpus, seed, max_flips
        self._controls = Controls(corpus)
        self._max_texts = max(_MAX_TEXTS, texts_needed(max_flips or 0))
        self._measurements: list[Measurement] = []

    def cue(self, candidate: Candidate, toward: int | None = None) -> Cue:
        """Test inserting and deleting a cue. `toward` defaults to the class that it raises most."""
        corpus, rng = self._corpus, random.Random(self._seed)
        present, _ = candidate.presence(corpus)
        insertions = (
            self._compare(~present, comparisons.insertions(variant, self._controls, rng))
            for variant in candidate.variants(len(corpus.rows[0].parts))
        )
        added = max(
            insertions, key=lambda result: (worst_rate(result.proof(0)), len(result.edit.edited))
        )
        removed = self._compare(present, comparisons.deletions(candidate, self._controls, rng))
        if toward is None:
            toward = int((_gains(added) - _gains(removed)).argmax())
        proofs = (
            added.proof(toward, _can_flip(added, toward, has_class=False)),
            removed.proof(toward, _can_flip(removed, toward, has_class=True)),
        )
        cue = describe_cue(candidate, toward, *proofs, corpus)
        self._measurements.append(Measurement(cue, _evidence(corpus, added, removed)))
        return cue

    def swap(self, old: str, new: str) -> Swap:
        """Test replacing `old` by `new`."""
        corpus, phrase, rng = self._corpus, Phrase.to_swap(old), random.Random(self._seed)
        present = corpus.containing(phrase)
        containing = corpus.where(present)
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
        self._measurements.append(Measurement(swap, _evidence(containing, swapped)))
        return swap

    def check_tried(self) -> None:
        """Refuse a cue or swap none of whose edits changed the model's input."""
        for measurement in self._measurements:
            if not any(texts for _, texts in measurement.evidence.values()):
                result = measurement.result
                text = result.old if isinstance(result, Swap) else result.texts[0]
                raise InputError(
                    f"No edit of '{text}' changes what the model reads. If it occurs only past "
                    "the part of these texts that the model reads, raise --max-length."
                )

    def gate(self) -> Gate:
        if self._max_flips is None:
            return Gate([], [])
        return run_gate(self._measurements, self._corpus, self._max_flips)

    def _compare(self, rows: Tensor, edit: comparisons.Edit) -> ControlledTrial:
        return comparisons.compare(self._corpus.where(rows), edit, self._max_texts)


def _gains(comparison: ControlledTrial) -> Tensor:
    """Each class's gain in probability, weighted so that common classes do not dominate."""
    trial = comparison.edit
    gains = trial.after.probabilities - trial.before.probabilities
    means = (gains[mask].sum(0) / mask.sum().sqrt() for mask in trial.before.classes.values())
    return sum(means, gains.new_zeros(gains.shape[1]))


def _can_flip(comparison: ControlledTrial, toward: int, has_class: bool) -> Tensor | None:
    """Mask the texts that the edit pushes against. None for multi-label, where all can flip."""
    before = comparison.edit.before
    single = before.predictor.task is Task.SINGLE_LABEL
    return before.predicted[:, toward] == has_class if single else None


def _evidence(corpus: Corpus, *results: ControlledTrial) -> dict[str, tuple[int, int]]:
    """Count each class's flips and distinct texts, ignoring differences in case and spacing."""
    flipped: dict[str, dict[Parts, bool]] = {name: {} for name in corpus.classes}
    for trial in (comparison.edit for comparison in results):
        rows, flips = trial.before.rows, trial.flips.tolist()
        keys = [tuple(" ".join(fold(part).split()) for part in row.parts) for row in rows]
        for name, mask in trial.before.classes.items():
            for index in indices_where(mask):
                flipped[name][keys[index]] = flips[index] or flipped[name].get(keys[index], False)
    return {name: (sum(by_text.values()), len(by_text)) for name, by_text in flipped.items()}
