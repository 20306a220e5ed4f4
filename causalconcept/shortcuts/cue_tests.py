"""Testing the cues, swaps and checks that a user names."""

import random
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from causalconcept.cue_results import Check, Cue, Swap
from causalconcept.errors import InputError
from causalconcept.runtime.progress import progress
from causalconcept.shortcuts import comparisons
from causalconcept.shortcuts.check_edits import GROUP, CheckEdits, Variant
from causalconcept.shortcuts.checks import CheckTester, Tried, side_queries
from causalconcept.shortcuts.corpus import Corpus, indices_where
from causalconcept.shortcuts.edits import MAX_TOGETHER, Candidate, Controls
from causalconcept.shortcuts.flips import LEVEL, ControlledTrial
from causalconcept.shortcuts.gate import (
    DEFAULT_MAX_FLIPS,
    Gate,
    Measurement,
    judged,
    run_gate,
    texts_needed,
)
from causalconcept.shortcuts.signs import describe_cue, worst_rate
from causalconcept.text.casing import Casing
from causalconcept.text.matching import Parts, Phrase, fold

# For each edit and class. A flip rate's 95% interval is then within five points each way.
_MAX_TEXTS = 400
# Every word of a `group` check is tried on a few texts of each class, and the worst on all.
_FEW_TEXTS, _WORST_WORDS = 16, 2


def named_candidates(texts: Sequence[str], corpus: Sequence[Parts]) -> list[Candidate]:
    """Return a candidate for each text, and for two or three texts also their conjunction."""
    groups = [[text] for text in texts] + [list(texts)] * (1 < len(texts) <= MAX_TOGETHER)
    return [Candidate.seen_in(corpus, group, together=len(group) > 1) for group in groups]


def most_queries(
    texts: int, per_class: int, classes: int, edits: int, checks: Sequence[CheckEdits]
) -> int:
    """An upper bound on the texts that a black box is sent, for `edits` of cues and swaps."""
    words = sum(len(check.variants) for check in checks if check.kind == GROUP)
    edits += sum(_WORST_WORDS if own.kind == GROUP else len(own.variants) for own in checks)
    few, many = (min(texts, classes * size) for size in (min(_FEW_TEXTS, per_class), per_class))
    return texts + side_queries(checks) + 2 * (edits * many + words * few)


def texts_per_class(max_flips: float | None) -> int:
    return max(_MAX_TEXTS, texts_needed(max_flips or 0))


class CueTester:
    """Tests cues, swaps and checks on one corpus, and applies the gate to all of them."""

    def __init__(
        self, corpus: Corpus, seed: int, max_flips: float | None, per_class: int | None = None
    ) -> None:
        self._corpus, self._seed, self._max_flips = corpus, seed, max_flips
        self._controls = Controls(corpus)
        self._max_texts = per_class or texts_per_class(max_flips)
        self.variant_rates: dict[Variant, float] = {}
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
            toward = int((added.gains - removed.gains).argmax())
        proofs = (
            added.proof(toward, added.can_flip(toward, has_class=False)),
            removed.proof(toward, removed.can_flip(toward, has_class=True)),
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
        toward = swapped.toward
        proof = swapped.proof(toward, swapped.can_flip(toward, has_class=False))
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

    def checks(self, checks: Sequence[CheckEdits]) -> list[Check]:
        """Run some checks. One whose edits change no text's input cannot fail the gate."""
        tester, found = CheckTester(self._corpus, self._controls, self._seed), []
        limit = DEFAULT_MAX_FLIPS if self._max_flips is None else self._max_flips
        level = LEVEL / max(1, sum(len(check.variants) for check in checks))
        for check in progress(checks, "checks"):
            tried = self._try_variants(tester, check)
            rates = {own: worst_rate(judged(own.trial.proof(0), limit)) for own in tried}
            worst = max(tried, key=lambda own: (rates[own], own.evidence[1]))
            result = tester.describe(tried, level, worst)
            found.append(replace(result, flip_rate=rates[worst]))
            self.variant_rates |= {own.variant: rate for own, rate in rates.items()}
            widest = max(tried, key=lambda own: own.evidence[1])
            if widest.classes:
                evidence = _evidence(self._corpus, widest.trial)
                self._measurements.append(Measurement(found[-1], evidence))
        return found

    def check_tried(self) -> None:
        """Refuse a cue or swap, or checks alone, none of whose edits changed the model's input."""
        if not self._measurements:
            raise InputError(
                "No edit of these checks changes what the model reads. If the texts are too long "
                "to be lengthened, raise --max-length."
            )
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

    def _try_variants(self, tester: CheckTester, check: CheckEdits) -> list[Tried]:
        variants = tester.variants(check)
        if check.kind != GROUP:
            return [tester.run(check, variant, self._max_texts) for variant in variants]
        tried = [tester.run(check, own, min(_FEW_TEXTS, self._max_texts)) for own in variants]
        tried.sort(key=lambda own: own.evidence[0], reverse=True)
        worst = [tester.run(check, own.variant, self._max_texts) for own in tried[:_WORST_WORDS]]
        return worst + tried[_WORST_WORDS:]

    def _compare(self, rows: Tensor, edit: comparisons.Edit) -> ControlledTrial:
        return comparisons.compare(self._corpus.where(rows), edit, self._max_texts)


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
