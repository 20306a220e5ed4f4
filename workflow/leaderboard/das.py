"""The reference `das`: for each factor one direction, trained through the model on its truth.

It follows one-dimensional distributed alignment search (Geiger et al., 2024). A removal has no
second input to take a value from, so the direction is set to a learned level.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, Concepts, all_input_scores
from causalconcept.concepts.distillation import sampling_probabilities
from causalconcept.models.split import Head
from workflow.leaderboard.reference import Reference
from workflow.leaderboard.score import detection

_LEVEL_RATE = 0.05


@dataclass(frozen=True)
class Levels(Concepts):
    """A score is how far an activation lies above a level, along a unit direction."""

    units: Tensor
    levels: Tensor

    def encode(self, values: Tensor) -> Tensor:
        return values @ self.units.T - self.levels

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.units

    @property
    def directions(self) -> Tensor:
        return self.units


@dataclass(frozen=True)
class Das(Reference):
    concepts_class = Levels
    learning_rate: float = 0.01

    @torch.enable_grad()
    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Levels:
        truth, mean = self.task.fit_truth, train.mean()
        values, mask = train.batch(torch.arange(len(train)))
        values, has = (values - mean) * mask[..., None], truth.present.to(values)
        contrast = normalize(has, p=1) - normalize(1 - has, p=1)
        axes = normalize(contrast @ values.sum(1)).requires_grad_()
        levels, scale = axes.new_zeros(len(axes), requires_grad=True), values[mask].std()
        rates = ((axes, self.learning_rate), (levels, _LEVEL_RATE))
        optimizer = torch.optim.Adam([{"params": [own], "lr": rate} for own, rate in rates])
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, budget.steps)
        chances = sampling_probabilities(truth.shifts.abs().sum(-1), truth.known)
        factors = torch.arange(len(axes)).repeat_interleave(budget.batch_size)
        generator = torch.Generator().manual_seed(seed)

        def current() -> Levels:
            return Levels(units := normalize(axes), units @ mean + scale * levels)

        for _ in range(budget.steps):
            rows = torch.multinomial(chances, budget.batch_size, True, generator=generator).ravel()
            hidden, concepts = train.batch(rows), current()
            scores = concepts.encode(hidden.values)[torch.arange(len(rows)), :, factors]
            removed = hidden.values - scores[..., None] * concepts.units[factors, None]
            target = train.probabilities[rows] + truth.shifts[factors, rows].to(removed)
            logits = head.logits(hidden.with_values(removed))
            optimizer.zero_grad()
            head.task.cross_entropy(logits, target.clamp(0, 1)).backward()
            optimizer.step()
            schedule.step()
        with torch.no_grad():
            return _oriented(current(), train, truth.present)


def _oriented(concepts: Levels, train: Activations, present: Tensor) -> Levels:
    """A direction's sign does not change its removal, so take the one that detects better."""
    flipped = Levels(-concepts.units, -concepts.levels)
    up, down = (detection(all_input_scores(own, train).T, present) for own in (concepts, flipped))
    signs = torch.where(up >= down, 1, -1).to(concepts.levels)
    return Levels(signs[:, None] * concepts.units, signs * concepts.levels)
