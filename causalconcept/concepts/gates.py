"""Concepts as gates: each says how far a position holds it, and what to take away there."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, Concepts
from causalconcept.models.split import Head
from causalconcept.runtime.progress import progress

# Activations are standardised, so one rate serves every layer.
_RATE, _LARGEST_GRADIENT = 0.02, 0.1


@dataclass(frozen=True)
class Gates(Concepts):
    """A score is the sigmoid of a linear probe, and decodes to its share of one vector."""

    mean: Tensor
    scale: Tensor
    weights: Tensor
    biases: Tensor
    vectors: Tensor  # in units of `scale`

    def encode(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.scale @ self.weights.T + self.biases).sigmoid()

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.vectors * self.scale + self.mean

    @property
    def directions(self) -> Tensor:
        return self.vectors

    def without_own(self, values: Tensor, concepts: Tensor) -> Tensor:
        """Remove from each example of `values` the one concept that `concepts` gives for it."""
        scores = self.encode(values)[torch.arange(len(values)), :, concepts]
        return values - scores[..., None] * self.vectors[concepts, None] * self.scale


def draw_chances(sizes: Tensor, known: Tensor) -> Tensor:
    """Chances `[concepts, rows]`: half by how far a removal should move the row, and half even."""
    return (normalize(sizes, p=1) + normalize(known.to(sizes), p=1)) / 2


def imitate(
    gates: Gates,
    shifts: Tensor,
    known: Tensor,
    train: Activations,
    head: Head,
    budget: Budget,
    seed: int,
) -> Gates:
    """Train each concept so that removing it moves ψ's output by its `shifts`.

    `shifts` is `[concepts, rows, classes]`, of which the `known` rows are used. A step reads a
    batch for each concept. Cross-entropy comes first, as it has a gradient where the model is sure,
    and then the absolute error.
    """
    names = ("weights", "biases", "vectors")
    trained = {name: getattr(gates, name).clone().requires_grad_() for name in names}
    gates = replace(gates, **trained)
    optimiser = torch.optim.Adam(
        [
            {"params": [trained[name]], "lr": _RATE * factor}
            for name, factor in zip(names, (0.5, 2, 2), strict=True)
        ]
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / budget.steps)
    sizes = shifts.abs().sum(-1)
    chances = draw_chances(sizes, known)
    weights = 1 / (chances * sizes.sum(1, keepdim=True))
    concepts = torch.arange(len(shifts)).repeat_interleave(budget.batch_size)
    generator = torch.Generator().manual_seed(seed)
    for step in progress(range(budget.steps), "training the removals"):
        rows = torch.multinomial(chances, budget.batch_size, True, generator=generator).flatten()
        hidden = train.batch(rows)
        logits = head.logits(hidden.with_values(gates.without_own(hidden.values, concepts)))
        target = (train.probabilities[rows] + shifts[concepts, rows].to(logits)).clamp(0, 1)
        if 2 * step < budget.steps:
            loss = head.task.cross_entropy(logits, target)
        else:
            errors = (head.task.probabilities(logits) - target).abs().sum(-1)
            loss = (errors * weights[concepts, rows].to(errors)).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), _LARGEST_GRADIENT)
        optimiser.step()
        schedule.step()
    return replace(gates, **{name: tensor.detach() for name, tensor in trained.items()})
