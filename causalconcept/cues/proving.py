"""Counting the predictions that an edit changes, beside those that a harmless edit changes."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from scipy.stats import binomtest
from torch import Tensor

from causalconcept.cues.corpus import Corpus, log_odds, places_where, predicted_classes
from causalconcept.cues.edits import Controls, Suspect, put_in
from causalconcept.cues.results import Example, Proof, Share
from causalconcept.models.predictors import Predictor, name_prediction
from causalconcept.models.split import Task
from causalconcept.reading.rows import is_empty
from causalconcept.text.editing import Parts

EXAMPLES = 3
_LEVEL = 0.05


def share_of(hits: Tensor) -> Share:
    count, texts = int(hits.sum()), len(hits)
    if not texts:
        return Share(count=0, texts=0, rate=0.0, low=0.0, high=1.0)
    low, high = binomtest(count, texts).proportion_ci(method="wilson")
    rate, low, high = (round(float(value), 6) for value in (count / texts, low, high))
    return Share(count=count, texts=texts, rate=rate, low=low, high=high)


def clearly_more(ours: Tensor, theirs: Tensor) -> bool:
    """Compare two outcomes on the same texts, by a sign test on those where they differ."""
    wins, differing = int((ours & ~theirs).sum()), int((ours != theirs).sum())
    return bool(differing and binomtest(wins, differing, alternative="greater").pvalue < _LEVEL)


@dataclass(frozen=True)
class Trial:
    """Some texts, each with an edit of it, and the model's answers to both."""

    before: Corpus
    edited: list[Parts]
    after: Tensor

    @cached_property
    def flips(self) -> Tensor:
        predicted = predicted_classes(self.after, self.before.predictor.task)
        return (predicted != self.before.predicted).any(1)

    @cached_property
    def read(self) -> Tensor:
        """False where a text is edited only past the model's length limit."""
        texts = [row.parts for row in self.before.rows]
        unread = self.before.predictor.unread(texts, self.edited) if texts else []
        return ~torch.tensor(unread, dtype=torch.bool)

    @cached_property
    def shifts(self) -> Tensor:
        """`[texts, classes]`: the rise in each class's log-odds."""
        task = self.before.predictor.task
        return log_odds(self.after, task) - log_odds(self.before.probabilities, task)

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
                before=_named(predictor, self.before.probabilities[place]),
                after=_named(predictor, self.after[place]),
                confidence_before=_confidence(predictor, self.before.probabilities[place]),
                confidence_after=_confidence(predictor, self.after[place]),
            )
            for place in places
        ]


def _named(predictor: Predictor, output: Tensor) -> str | list[str]:
    return name_prediction(output, predictor.labels, predictor.task)


def _confidence(predictor: Predictor, output: Tensor) -> float:
    several = predictor.task is Task.MULTI_LABEL
    return round(float(output.maximum(1 - output).min() if several else output.max()), 6)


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
    parts = zip(plans, edits, answers.split(list(map(len, edits))), strict=True)
    return [Trial(corpus, edited, after) for (corpus, _), edited, after in parts]


@dataclass(frozen=True)
class Comparison:
    """An edit and a harmless edit of the same texts."""

    edit: Trial
    control: Trial

    def where(self, mask: Tensor) -> "Comparison":
        places = places_where(mask)
        return replace(self, edit=self.edit.select(places), control=self.control.select(places))

    def proof(self, toward: int) -> Proof:
        edit, control = self.edit, self.control
        # In the sample's own order, as the largest changes would flatter the cue.
        shown = sorted(range(len(edit.edited)), key=lambda place: not edit.flips[place])
        return Proof(
            flips=share_of(edit.flips),
            control=share_of(control.flips),
            beats_control=clearly_more(edit.flips, control.flips),
            shift=round(edit.shift(toward), 4),
            control_shift=round(control.shift(toward), 4),
            examples=edit.examples(shown[:EXAMPLES]),
        )


def compare_edits(
    suspect: Suspect, hosts: Corpus, owners: Corpus, controls: Controls, seed: int
) -> tuple[Comparison, Comparison]:
    """Put the suspect into the `hosts`, and take it out of its `owners`."""
    chance, phrases = random.Random(seed), suspect.phrases
    drawn = [(row.parts, suspect.draw(chance)) for row in hosts.rows]
    harmless = [(parts, controls.in_place_of(own, phrases, chance)) for parts, own in drawn]
    added, added_control, removed, removed_control = run_trials(
        [
            (hosts, [put_in(*pair) for pair in drawn]),
            (hosts, [put_in(*pair) for pair in harmless]),
            (owners, [suspect.remove(row.parts) for row in owners.rows]),
            (owners, [controls.edit_elsewhere(row.parts, phrases, chance) for row in owners.rows]),
        ],
        "proving a cue",
    )
    return (
        Comparison(added, added_control).where(added.read),
        Comparison(removed, removed_control).where(removed.read),
    )
