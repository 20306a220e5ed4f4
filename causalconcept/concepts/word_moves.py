"""Counterfactuals without labels: the predictions that flip when one word moves within its text."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from causalconcept.activations import Activations, collect
from causalconcept.concepts.token_groups import Occurrences
from causalconcept.models.split import SplitModel

_ANCHORS, _MOST_TEXTS = 6, 400
# A word that goes with one class in more of its texts than this does not need context for that.
_USUAL_CLASS = 0.6
_SCREENED, _SCREENED_FLIPS = 24, 3
# A move can land where it makes the same context or another one, so a text must flip every time.
_MOVES = 3
_LEAST_FLIPS, _LEAST_FLIP_RATE = 12, 0.06


@dataclass(frozen=True)
class Flips:
    """The texts of one predicted class that flip whenever their anchor token is moved.

    Attributes:
        anchor: The token's id.
        tried: The rows that have it, whether or not they flip.
        rows: The rows that flip.
        order: For each index into `Activations.values`, the one that a typical move puts there.
        outputs: The probabilities of `rows` after that move.
    """

    anchor: int
    tried: Tensor
    rows: Tensor
    order: Tensor
    outputs: Tensor


def moved(data: Activations, order: Tensor) -> Activations:
    """Reorder the tokens. The activations are stale until they are collected again."""
    assert data.tokens is not None
    return replace(data, tokens=data.tokens[order])


def find_flips(
    found: Occurrences, train: Activations, model: SplitModel, seed: int
) -> Iterator[Flips]:
    """Move each of the most important frequent tokens, and yield what flips, by class.

    Args:
        found: The positions of `train`.
        train: The training activations, with their tokens.
        model: The classifier.
        seed: Seeds the moves.
    """
    mover = _Mover(found, train, model, torch.Generator().manual_seed(seed))
    weights = found.tokens.bincount(found.sensitivity * mover.movable)
    weights *= found.text_counts >= 2 * _LEAST_FLIPS
    earlier: list[Flips] = []
    for token in weights.argsort(descending=True, stable=True)[
        : min(_ANCHORS, (weights > 0).sum())
    ]:
        for flips in mover.flips(int(token), earlier):
            if not any(_repeats(flips, other) for other in earlier):
                earlier.append(flips)
                yield flips


def _repeats(flips: Flips, other: Flips) -> bool:
    """Moving either word of a phrase flips the same texts."""
    return bool(
        2 * torch.isin(flips.rows, other.rows).sum() > torch.isin(flips.rows, other.tried).sum()
    )


class _Mover:
    def __init__(
        self, found: Occurrences, train: Activations, model: SplitModel, generator: torch.Generator
    ) -> None:
        self.found, self.train, self.model, self.generator = found, train, model, generator
        self.predicted = model.head.task.predict(train.probabilities.cpu())
        self.classes = self.predicted.unique(dim=0, return_inverse=True)[1]
        # A token stays within its segment, such as one text of a pair.
        bounds = found.special
        self.segments = (bounds | bounds.roll(1) | (found.rows != found.rows.roll(1))).cumsum(0)
        self.movable = ~bounds & (self.segments.bincount()[self.segments] > 3)

    def flips(self, token: int, earlier: list[Flips]) -> Iterator[Flips]:
        assert self.train.tokens is not None
        places = ((self.found.tokens == token) & self.movable).nonzero()[:, 0]
        rows = self.found.rows[places]
        places = places[rows.diff(prepend=rows[:1] - 1) > 0][:_MOST_TEXTS]
        tried, classes = self.found.rows[places], self.classes[self.found.rows[places]]
        anchor = int(self.train.tokens[self.found.index[places[0]], 0])
        places = places[classes.bincount()[classes] <= _USUAL_CLASS * len(places)]
        if len(places) < _LEAST_FLIPS:
            return
        screened = self.found.rows[places[:_SCREENED]][self._move(places[:_SCREENED])[2]]
        known = torch.cat([tried[:0], *(other.rows for other in earlier)])
        if torch.isin(screened, known, invert=True).sum() < _SCREENED_FLIPS:
            return
        least = max(_LEAST_FLIPS, _LEAST_FLIP_RATE * len(places))
        orders, outputs = [], list[Tensor]()
        for _ in range(_MOVES):
            order, output, flipped = self._move(places)
            orders.append(order)
            outputs = [own[flipped] for own in (*outputs, output)]
            if len(places := places[flipped]) < least:
                return
        rows, stacked = self.found.rows[places], torch.stack(outputs)
        typical = (stacked - stacked.median(0).values).abs().sum(-1).argmin(0)
        for row, move in zip(rows, typical, strict=True):
            span = self.train.starts[row] + torch.arange(int(self.train.lengths[row]))
            order[span] = orders[move][span]
        output = stacked[typical, torch.arange(len(rows))]
        for own in (self.classes[rows] == label for label in self.classes[rows].unique()):
            if own.sum() >= least:
                yield Flips(anchor, tried, rows[own], order, output[own])

    def _move(self, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Move each token by two or more. Return the order, the outputs and which of them flip."""
        order = torch.arange(len(self.train.values))
        for place in places:
            span = self.found.index[self.segments == self.segments[place]].tolist()
            start, reordered = span.index(self.found.index[place]), list(span)
            ends = [end for end in range(len(span)) if abs(end - start) > 1]
            end = ends[int(torch.randint(len(ends), (), generator=self.generator))]
            reordered.insert(end, reordered.pop(start))
            order[span] = torch.tensor(reordered)
        rows = self.found.rows[places]
        outputs = collect(self.model, moved(self.train.select(rows), order).inputs).probabilities
        return order, outputs, self.model.head.task.agreement(outputs, self.predicted[rows]) < 1
