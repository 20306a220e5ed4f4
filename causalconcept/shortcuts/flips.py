"""Counting the predictions that an edit flips, and testing that against its control edit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from scipy.stats import binomtest
from torch import Tensor

from causalconcept.cue_results import ClassFlips, Example, Proof, Share
from causalconcept.models.predictor import Predictions, Predictor
from causalconcept.models.task import Task
from causalconcept.reading.rows import is_empty
from causalconcept.shortcuts.corpus import Corpus, indices_where, log_odds
from causalconcept.text.matching import Parts

EXAMPLES = 3
LEVEL = 0.05


def share_of(hits: Tensor) -> Share:
    """The proportion of true values, with its 95% Wilson interval."""
    count, texts = int(hits.sum()), len(hits)
    if not texts:
        return Share(count=0, texts=0, rate=0.0, low=0.0, high=1.0)
    low, high = binomtest(count, texts).proportion_ci(method="wilson")
    rate, low, high = (round(float(value), 6) for value in (count / texts, low, high))
    return Share(count=count, texts=texts, rate=rate, low=low, high=high)


def clearly_more(first: Tensor, second: Tensor, level: float = LEVEL) -> bool:
    """A one-sided paired sign test of whether `first` is true more often than `second`."""
    wins, differing = int((first & ~second).sum()), int((first != second).sum())
    return bool(differing and binomtest(wins, differing, alternative="greater").pvalue < level)


@dataclass(frozen=True)
class Trial:
    """Texts and their edited versions, with the predictions for both."""

    before: Corpus
    edited: list[Parts]
    after: Predictions

    @cached_property
    def flips(self) -> Tensor:
        return (self.after.decisions != self.before.predicted).any(1)

    @cached_property
    def shifts(self) -> Tensor:
        """`[texts, classes]`: the rise in each class's log-odds."""
        task = self.before.predictor.task
        return log_odds(self.after.probabilities, task) - log_odds(self.before.probabilities, task)

    @property
    def damage(self) -> Tensor:
        """For each text, the share of its predicted class's margin that the edit takes, up to 1."""
        before = log_odds(self.before.probabilities, self.before.predictor.task)
        signs = 2 * self.before.predicted - 1
        counted = self.before.predicted | (self.before.predictor.task is Task.MULTI_LABEL)
        lost = (-signs * self.shifts / before.abs().clamp(min=1)).clamp(-0.25, 1)
        return lost.where(counted, -1).amax(1)

    def shift(self, toward: int) -> float:
        """The mean rise in one class's log-odds."""
        return float(self.shifts[:, toward].mean().nan_to_num())

    def where(self, mask: Tensor) -> "Trial":
        indices = indices_where(mask)
        edited = [self.edited[index] for index in indices]
        return Trial(self.before.select(indices), edited, self.after[indices])

    def examples(self, indices: Sequence[int]) -> list[Example]:
        predictor = self.before.predictor
        return [
            Example(
                row=self.before.rows[index].number,
                text=" ‖ ".join(self.before.rows[index].parts),
                edited=" ‖ ".join(self.edited[index]),
                before=predictor.class_names(self.before.predicted[index]),
                after=predictor.class_names(self.after.decisions[index]),
                confidence_before=_confidence(predictor, self.before.predictions, index),
                confidence_after=_confidence(predictor, self.after, index),
            )
            for index in indices
        ]


def _confidence(predictor: Predictor, outputs: Predictions, index: int) -> float:
    """The predicted class's probability, or for multi-label the least confident decision's."""
    probabilities, decisions = outputs.probabilities[index], outputs.decisions[index]
    if predictor.task is Task.MULTI_LABEL:
        return round(float(probabilities.where(decisions, 1 - probabilities).min()), 6)
    return round(float(probabilities[decisions][0]), 6)


def run_trials(plans: Sequence[tuple[Corpus, list[Parts]]], description: str) -> list[Trial]:
    """Predict the edited texts of several (corpus, edits) pairs in one call, for speed."""
    if not plans:
        return []
    # A text that a deletion leaves empty counts as unchanged.
    edits = [
        [
            row.parts if is_empty(text) else text
            for row, text in zip(source.rows, texts, strict=True)
        ]
        for source, texts in plans
    ]
    predictions = plans[0][0].predictor([text for texts in edits for text in texts], description)
    return [
        Trial(corpus, edited, predictions[range(end - len(edited), end)])
        for (corpus, _), edited, end in zip(plans, edits, accumulate(map(len, edits)), strict=True)
    ]


@dataclass(frozen=True)
class ControlledTrial:
    """An edit and its control edit, on the same texts."""

    edit: Trial
    control: Trial

    def where(self, mask: Tensor) -> "ControlledTrial":
        return ControlledTrial(self.edit.where(mask), self.control.where(mask))

    @property
    def gains(self) -> Tensor:
        """Each class's gain in probability, weighted so that common classes do not dominate."""
        gains = self.edit.after.probabilities - self.edit.before.probabilities
        masks = self.edit.before.classes.values()
        means = (gains[mask].sum(0) / mask.sum().sqrt() for mask in masks)
        return sum(means, gains.new_zeros(gains.shape[1]))

    @property
    def toward(self) -> int:
        return int(self.gains.argmax())

    def can_flip(self, toward: int, has_class: bool) -> Tensor | None:
        """Mask the texts that the edit pushes against. None for multi-label, where all can flip."""
        before = self.edit.before
        single = before.predictor.task is Task.SINGLE_LABEL
        return before.predicted[:, toward] == has_class if single else None

    def proof(self, toward: int, can_flip: Tensor | None = None) -> Proof:
        """Summarise the flips for each class, and pooled over the texts in `can_flip`, if any."""
        classes = {name: self.where(mask) for name, mask in self.edit.before.classes.items()}
        pooled = self.where(can_flip) if can_flip is not None and can_flip.any() else self
        edit, control = pooled.edit, pooled.control
        # Pooling can hide an effect on one class, so test each too, with Bonferroni's correction.
        tests = [pooled, *classes.values()] if len(edit.before.classes) > 1 else [pooled]
        # Show flips in sample order, as the largest changes would overstate the effect.
        shown = sorted(range(len(edit.edited)), key=lambda index: not edit.flips[index])
        return Proof(
            flips=share_of(edit.flips),
            control=share_of(control.flips),
            beats_control=any(
                clearly_more(subset.edit.flips, subset.control.flips, LEVEL / len(tests))
                for subset in tests
            ),
            shift=round(edit.shift(toward), 4),
            control_shift=round(control.shift(toward), 4),
            examples=edit.examples(shown[:EXAMPLES]),
            classes=[
                ClassFlips(
                    label=name,
                    flips=share_of(subset.edit.flips),
                    control=share_of(subset.control.flips),
                )
                for name, subset in classes.items()
            ],
        )
