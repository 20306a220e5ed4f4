"""Judging a repair: `probe`'s gate on all the texts, and harm on those that were held out."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor

from causalconcept.cue_results import Cue
from causalconcept.models.task import Task
from causalconcept.reading.rows import Row, is_empty
from causalconcept.report.cue_views import describe_flips, edits_of
from causalconcept.shortcuts.corpus import Corpus, places_where
from causalconcept.shortcuts.cue_tests import Prover
from causalconcept.shortcuts.edits import Suspect
from causalconcept.shortcuts.flips import Trial, clearly_more, share_of
from causalconcept.shortcuts.gate import Gate
from causalconcept.text.editing import remove

WORKED, NOT_NEEDED = "worked", "was not needed"
HARMED, NOT_WORKED, UNPROVEN = "did harm", "did not work", "is unproven"
# What may be lost or changed on texts without the cue.
_ACCURACY_LOST, _CHANGED = 0.02, 0.10
_WORST = 8
_FEW_TEXTS = 100


@dataclass(frozen=True)
class Outcome:
    verdict: str
    reasons: list[str]
    after: list[Cue]
    held_out: list[Cue]
    side_effects: dict[str, Any]


class RepairEvaluator:
    """Compares new models with the original, under the same edits."""

    def __init__(
        self, old: Corpus, held_out: list[int], suspects: list[Suspect], seed: int, limit: float
    ) -> None:
        self._old, self._held_out, self._suspects = old, held_out, suspects
        self._seed, self._limit = seed, limit
        prover = Prover(old, seed, limit)
        self.before = [prover.cue(suspect) for suspect in suspects]
        prover.check_tried()
        self.gate = prover.gate()
        self.needed = not self.gate.passed

    def evaluate(self, new: Corpus) -> Outcome:
        """`new` has the original's rows."""
        after, gate = self._probe(new)
        # A rare class may have no held-out text.
        class_harms = list(_class_harms(*map(self._without_cues, (self._old, new))))
        old, new = self._old.select(self._held_out), new.select(self._held_out)
        held_out, _ = self._probe(new)
        harms = list(_harms(*map(self._without_cues, (old, new)))) or class_harms
        failures = gate.excess or list(self._memorised(held_out) if self.needed else ())
        reasons = harms + failures + gate.missing
        if reasons:
            verdict = HARMED if harms else NOT_WORKED if failures else UNPROVEN
        else:
            verdict = WORKED if self.needed else NOT_NEEDED
        clean = lacks_cues(old, self._suspects)
        changes = Trial(old, [row.parts for row in old.rows], new.predictions)
        side_effects = {
            name: _changes(changes.select(places), new.select(places))
            for name, mask in (("other_texts", clean), ("cued_texts", ~clean))
            for places in [places_where(mask)]
        }
        return Outcome(verdict, reasons, after, held_out, side_effects)

    def _without_cues(self, corpus: Corpus) -> Corpus:
        if len(clean := places_where(lacks_cues(corpus, self._suspects))) >= _FEW_TEXTS:
            return corpus.select(clean)
        return with_cues_deleted(corpus, self._suspects, keep_labels=False)

    def _probe(self, corpus: Corpus) -> tuple[list[Cue], Gate]:
        prover, labels = Prover(corpus, self._seed, self._limit), corpus.predictor.labels
        cues = [
            prover.cue(suspect, labels.index(cue.pushes_toward))
            for suspect, cue in zip(self._suspects, self.before, strict=True)
        ]
        return cues, prover.gate()

    def _memorised(self, held_out: list[Cue]) -> Iterator[str]:
        """The gate's texts include the training texts, which can hide a failure on new ones."""
        for edit, proof in (pair for cue in held_out for pair in edits_of(cue)):
            for counts in proof.classes:
                if counts.flips.low > self._limit and counts.flips.count > 1:
                    yield f"Only the training texts are repaired. {describe_flips(edit, counts)}"


def with_cues_deleted(corpus: Corpus, suspects: Sequence[Suspect], keep_labels: bool) -> Corpus:
    """A cue may have set its texts' labels, so those are dropped unless `keep_labels`."""
    phrases = [phrase for suspect in suspects for phrase in suspect.phrases]
    cleaned = ((row, remove(row.parts, phrases)) for row in corpus.rows)
    rows = [
        Row(row.number, parts, row.label if parts == row.parts or keep_labels else None)
        for row, parts in cleaned
        if not is_empty(parts)
    ]
    return Corpus.predict(corpus.predictor, rows)


def lacks_cues(corpus: Corpus, suspects: Sequence[Suspect]) -> Tensor:
    return torch.stack([suspect.presence(corpus)[1] for suspect in suspects]).all(0)


def _harms(old: Corpus, new: Corpus) -> Iterator[str]:
    """Agreement counts with labels too, as accuracy on the wrong labels would rise."""
    was, now = (own.right[old.labelled] for own in (old, new))
    lost = float(was.float().mean() - now.float().mean())
    if lost > _ACCURACY_LOST and (clearly_more(was, now) or lost > 2 * _ACCURACY_LOST):
        yield (
            f"On texts without the cue, accuracy fell from {was.float().mean():.1%} to "
            f"{now.float().mean():.1%}."
        )
    changed = (old.predicted != new.predicted).any(1).double().mean()
    # The accuracy that would be lost if the original's probabilities were true.
    gaps = old.probabilities * (old.predicted.float() - new.predicted.float())
    if old.predictor.task is Task.MULTI_LABEL:
        gaps = (2 * old.probabilities - 1).abs() * (old.predicted != new.predicted)
    if changed > _CHANGED or gaps.sum(1).mean() > 2 * _ACCURACY_LOST:
        yield f"{changed:.0%} of the predictions changed on texts without the cue."


def _class_harms(old: Corpus, new: Corpus) -> Iterator[str]:
    changed = (old.predicted != new.predicted).any(1)
    for name, mask in old.classes.items():
        if (share := share_of(changed[mask])).low > _CHANGED:
            yield (
                f"Of {share.texts} texts without the cue that were predicted {name}, "
                f"{share.count} changed."
            )


def _changes(trial: Trial, new: Corpus) -> dict[str, Any]:
    old = trial.before
    sides = {"before": old, "after": new}
    moved = (trial.after.probabilities - old.probabilities).abs().amax(1)
    worst = [place for place in moved.argsort(descending=True).tolist() if trial.flips[place]]
    labels = [old.rows[place].label for place in worst[:_WORST]]
    return {
        "texts": len(old),
        "agreement": asdict(share_of(~trial.flips)),
        "accuracy": {name: asdict(share_of(own.right[old.labelled])) for name, own in sides.items()}
        if old.labelled.any()
        else None,
        "class_shares": {
            label: {name: share_of(own.predicted[:, index]).rate for name, own in sides.items()}
            for index, label in enumerate(old.predictor.labels)
        },
        "worst_changes": [
            {key: value for key, value in asdict(example).items() if key != "edited"}
            | {"label": label}
            for example, label in zip(trial.examples(worst[:_WORST]), labels, strict=True)
        ],
    }
