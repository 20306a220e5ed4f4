"""Counting the predictions that an edit changes, beside those that a harmless edit changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from scipy.stats import binomtest
from torch import Tensor

from causalconcept.cue_results import ClassFlips, Example, Proof, Share
from causalconcept.models.predictor import Predictions, Predictor
from causalconcept.models.task import Task
from causalconcept.reading.rows import is_empty
from causalconcept.shortcuts.corpus import Corpus, log_odds, places_where
from causalconcept.text.matching import Parts

EXAMPLES = 3
_LEVEL = 0.05


def share_of(hits: Tensor) -> Share:
    count, texts = int(hits.sum()), len(hits)
    if not texts:
        return Share(count=0, texts=0, rate=0.0, low=0.0, high=1.0)
    low, high = binomtest(count, texts).proportion_ci(method="wilson")
    rate, low, high = (round(float(value), 6) for value in (count / texts, low, high))
    return Share(count=count, texts=texts, rate=rate, low=low, high=high)


def clearly_more(ours: Tensor, theirs: Tensor, level: float = _LEVEL) -> bool:
    """Compare two outcomes on the same texts, by a sign test on those where they differ."""
    wins, differing = int((ours & ~theirs).sum()), int((ours != theirs).sum())
    return bool(differing and binomtest(wins, differing, alternative="greater").pvalue < level)


@dataclass(frozen=True)
class Trial:
    """Some texts, each with an edit of it, and the model's answers to both."""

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

    def shift(self, toward: int) -> float:
        return float(self.shifts[:, toward].mean().nan_to_num())

    def select(self, places: list[int]) -> "Trial":
        edited = [self.edited[place] for place in places]
        return Trial(self.before.select(places), edited, self.after[places])

    def examples(self, places: Sequence[int]) -> list[Example]:
        predictor = self.before.predictor
        return [
            Example(
                row=self.before.rows[place].number,
                text=" ‖ ".join(self.before.rows[place].parts),
                edited=" ‖ ".join(self.edited[place]),
                before=_named(predictor, self.before.predicted[place]),
                after=_named(predictor, self.after.decisions[place]),
                confidence_before=_confidence(predictor, self.before.predictions, place),
                confidence_after=_confidence(predictor, self.after, place),
            )
            for place in places
        ]


def _named(predictor: Predictor, decisions: Tensor) -> str | list[str]:
    names = [label for label, on in zip(predictor.labels, decisions, strict=True) if on]
    return names if predictor.task is Task.MULTI_LABEL else names[0]


def _confidence(predictor: Predictor, outputs: Predictions, place: int) -> float:
    """The probability of the decision, or of the least sure of several."""
    probabilities, decisions = outputs.probabilities[place], outputs.decisions[place]
    if predictor.task is Task.MULTI_LABEL:
        return round(float(probabilities.where(decisions, 1 - probabilities).min()), 6)
    return round(float(probabilities[decisions][0]), 6)


def run_trials(plans: Sequence[tuple[Corpus, list[Parts]]], label: str) -> list[Trial]:
    """Ask the model about all the edited texts at once, so that its batches are full."""
    if not plans:
        return []
    # A text that was nothing but the cue leaves nothing to ask about, and counts as unchanged.
    edits = [
        [row.parts if is_empty(text) else text for row, text in zip(own.rows, texts, strict=True)]
        for own, texts in plans
    ]
    answers = plans[0][0].predictor([text for texts in edits for text in texts], label)
    return [
        Trial(corpus, edited, answers[range(end - len(edited), end)])
        for (corpus, _), edited, end in zip(plans, edits, accumulate(map(len, edits)), strict=True)
    ]


@dataclass(frozen=True)
class Comparison:
    """An edit and a harmless edit of the same texts."""

    edit: Trial
    control: Trial

    def where(self, mask: Tensor) -> "Comparison":
        places = places_where(mask)
        return replace(self, edit=self.edit.select(places), control=self.control.select(places))

    def proof(self, toward: int, can_flip: Tensor | None = None) -> Proof:
        """Count every class by itself, and pool the texts that `can_flip`, if there are any."""
        classes = {name: self.where(mask) for name, mask in self.edit.before.classes.items()}
        pooled = self.where(can_flip) if can_flip is not None and can_flip.any() else self
        edit, control = pooled.edit, pooled.control
        # Pooling can hide an effect on one class, so each is tested too, with Bonferroni's level.
        tests = [pooled, *classes.values()] if len(edit.before.classes) > 1 else [pooled]
        # In the sample's own order, as the largest changes would flatter the cue.
        shown = sorted(range(len(edit.edited)), key=lambda place: not edit.flips[place])
        return Proof(
            flips=share_of(edit.flips),
            control=share_of(control.flips),
            beats_control=any(
                clearly_more(own.edit.flips, own.control.flips, _LEVEL / len(tests))
                for own in tests
            ),
            shift=round(edit.shift(toward), 4),
            control_shift=round(control.shift(toward), 4),
            examples=edit.examples(shown[:EXAMPLES]),
            classes=[
                ClassFlips(
                    label=name, flips=share_of(own.edit.flips), control=share_of(own.control.flips)
                )
                for name, own in classes.items()
            ],
        )
