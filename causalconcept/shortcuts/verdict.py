"""The verdict on a repair: `probe`'s gate on all texts, and regressions on the held-out ones."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor

from causalconcept.cue_results import Check, Cue, Proof
from causalconcept.models.task import Task
from causalconcept.reading.rows import Row, is_empty
from causalconcept.report.cue_views import describe_flips, edits_of
from causalconcept.shortcuts.check_edits import GROUP, CheckEdits
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.cue_tests import CueTester
from causalconcept.shortcuts.edits import Candidate
from causalconcept.shortcuts.flips import Trial, clearly_more, share_of
from causalconcept.text.editing import remove

WORKED, NOT_NEEDED = "worked", "was not needed"
HARMED, NOT_WORKED, UNPROVEN = "did harm", "did not work", "is unproven"
# The limits on lost accuracy and on changed predictions, in texts without the cue.
_MAX_ACCURACY_DROP, _MAX_CHANGED = 0.02, 0.10
# Length or form may go with the labels in these texts, so some predictions are meant to change.
_MOST_ALLOWANCE = 0.05
_EXAMPLES = 8
_FEW_TEXTS = 100


@dataclass(frozen=True)
class Outcome:
    """A verdict with its reasons and measurements, as `Repair` reports them."""

    verdict: str
    reasons: list[str]
    after: list[Cue]
    held_out: list[Cue]
    checks_after: list[Check]
    checks_held_out: list[Check]
    side_effects: dict[str, Any]


class RepairEvaluator:
    """Compares fine-tuned models with the original, under the same edits.

    Attributes:
        before: The cues' results on the original model.
        checks_before: The checks' results on it.
        variant_rates: The flip rates of the checks' variants, on the latest model.
        gate: The original's gate.
        needed: Whether the original fails that gate.
    """

    def __init__(
        self,
        old: Corpus,
        held_out: list[int],
        candidates: list[Candidate],
        checks: list[CheckEdits],
        seed: int,
        limit: float,
    ) -> None:
        self._old, self._held_out, self._candidates = old, held_out, candidates
        self._checks, self._seed, self._limit = checks, seed, limit
        tester = CueTester(old, seed, limit)
        self.before = [tester.cue(candidate) for candidate in candidates]
        self.checks_before, self.variant_rates = tester.checks(checks), tester.variant_rates
        tester.check_tried()
        self.gate = tester.gate()
        self.needed = not self.gate.passed
        failed = (own.edited for own in self.checks_before if own.failed and own.kind != GROUP)
        self._allowance = min(_MOST_ALLOWANCE, max(map(_share_flipped, failed), default=0) / 2)

    def evaluate(self, new: Corpus) -> Outcome:
        """Give the verdict on `new`: the fine-tuned model's predictions for the same rows."""
        after, checks_after, tester = self._probe(new)
        gate, self.variant_rates = tester.gate(), tester.variant_rates
        # A rare class may have no held-out text.
        which = " without the cue" * bool(self._candidates)
        class_harms = list(
            _class_harms(
                self._without_cues(self._old), self._without_cues(new), which, self._allowance
            )
        )
        old, new = self._old.select(self._held_out), new.select(self._held_out)
        held_out, checks_held_out, _ = self._probe(new)
        harms = (
            list(_harms(self._without_cues(old), self._without_cues(new), which, self._allowance))
            or class_harms
        )
        unseen = self._memorised([*held_out, *checks_held_out]) if self.needed else ()
        failures = gate.excess or list(unseen)
        reasons = harms + failures + gate.missing
        if reasons:
            verdict = HARMED if harms else NOT_WORKED if failures else UNPROVEN
        else:
            verdict = WORKED if self.needed else NOT_NEEDED
        clean = lacks_cues(old, self._candidates)
        changes = Trial(old, old.texts, new.predictions)
        side_effects = {
            name: _changes(changes.where(mask), new.where(mask))
            for name, mask in (("other_texts", clean), ("cued_texts", ~clean))
        }
        return Outcome(
            verdict, reasons, after, held_out, checks_after, checks_held_out, side_effects
        )

    def _without_cues(self, corpus: Corpus) -> Corpus:
        """The texts without any cue or, if those are few, all texts with the cues deleted."""
        if len(clean := corpus.where(lacks_cues(corpus, self._candidates))) >= _FEW_TEXTS:
            return clean
        return with_cues_deleted(corpus, self._candidates, keep_labels=False)

    def _probe(self, corpus: Corpus) -> tuple[list[Cue], list[Check], CueTester]:
        tester, labels = CueTester(corpus, self._seed, self._limit), corpus.predictor.labels
        cues = [
            tester.cue(candidate, labels.index(cue.pushes_toward))
            for candidate, cue in zip(self._candidates, self.before, strict=True)
        ]
        return cues, tester.checks(self._checks), tester

    def _memorised(self, held_out: list[Cue | Check]) -> Iterator[str]:
        """Yield the failures on held-out texts alone, which the training texts can mask."""
        for edit, proof in (pair for cue in held_out for pair in edits_of(cue)):
            for counts in proof.classes:
                if counts.flips.low > self._limit and counts.flips.count > 1:
                    yield f"Only the training texts are repaired. {describe_flips(edit, counts)}"


def _share_flipped(proof: Proof) -> float:
    counts = [own.flips for own in proof.classes]
    return sum(own.count for own in counts) / sum(own.texts for own in counts)


def with_cues_deleted(corpus: Corpus, candidates: Sequence[Candidate], keep_labels: bool) -> Corpus:
    """Predict the texts with the cues deleted. Edited ones keep labels only if asked."""
    phrases = [phrase for candidate in candidates for phrase in candidate.phrases]
    cleaned = ((row, remove(row.parts, phrases)) for row in corpus.rows)
    rows = [
        Row(row.number, parts, row.label if parts == row.parts or keep_labels else None)
        for row, parts in cleaned
        if not is_empty(parts)
    ]
    return Corpus.predict(corpus.predictor, rows)


def lacks_cues(corpus: Corpus, candidates: Sequence[Candidate]) -> Tensor:
    """A mask of the rows that contain no phrase of any cue."""
    masks = [candidate.presence(corpus)[1] for candidate in candidates]
    return torch.stack([torch.ones(len(corpus), dtype=torch.bool), *masks]).all(0)


def _harms(old: Corpus, new: Corpus, which: str, allowance: float) -> Iterator[str]:
    """Yield the regressions in accuracy and in agreement with the original.

    Agreement is checked even with labels, since accuracy would rise from fitting wrong labels.
    """
    was, now = (corpus.correct[old.labelled] for corpus in (old, new))
    lost = float(was.float().mean() - now.float().mean()) - allowance
    if lost > _MAX_ACCURACY_DROP and (clearly_more(was, now) or lost > 2 * _MAX_ACCURACY_DROP):
        yield (
            f"On held-out texts{which}, accuracy fell from {was.float().mean():.1%} to "
            f"{now.float().mean():.1%}."
        )
    changed = (old.predicted != new.predicted).any(1).double().mean()
    # The accuracy that would be lost if the original's probabilities were true.
    gaps = old.probabilities * (old.predicted.float() - new.predicted.float())
    if old.predictor.task is Task.MULTI_LABEL:
        gaps = (2 * old.probabilities - 1).abs() * (old.predicted != new.predicted)
    if (
        changed - allowance > _MAX_CHANGED
        or gaps.sum(1).mean() - allowance > 2 * _MAX_ACCURACY_DROP
    ):
        yield f"{changed:.0%} of the predictions changed on held-out texts{which}."


def _class_harms(old: Corpus, new: Corpus, which: str, allowance: float) -> Iterator[str]:
    """Yield the classes in which significantly too many predictions changed."""
    changed = (old.predicted != new.predicted).any(1)
    for name, mask in old.classes.items():
        if (share := share_of(changed[mask])).low > _MAX_CHANGED + 2 * allowance:
            yield (
                f"Of {share.texts} texts{which} that were predicted {name}, {share.count} changed."
            )


def _changes(trial: Trial, new: Corpus) -> dict[str, Any]:
    """Summarise how the two models differ on some texts, for repair.json."""
    old = trial.before
    sides = {"before": old, "after": new}
    moved = (trial.after.probabilities - old.probabilities).abs().amax(1)
    worst = [index for index in moved.argsort(descending=True).tolist() if trial.flips[index]]
    labels = [old.rows[index].label for index in worst[:_EXAMPLES]]
    return {
        "texts": len(old),
        "agreement": asdict(share_of(~trial.flips)),
        "accuracy": {
            name: asdict(share_of(side.correct[old.labelled])) for name, side in sides.items()
        }
        if old.labelled.any()
        else None,
        "class_shares": {
            label: {name: share_of(side.predicted[:, index]).rate for name, side in sides.items()}
            for index, label in enumerate(old.predictor.labels)
        },
        "worst_changes": [
            {key: value for key, value in asdict(example).items() if key != "edited"}
            | {"label": label}
            for example, label in zip(trial.examples(worst[:_EXAMPLES]), labels, strict=True)
        ],
    }
