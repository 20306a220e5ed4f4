"""Gated concepts: a linear probe detects each concept, and a vector is subtracted to ablate it."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from causalconcept.concepts.ablation import Ablation
from causalconcept.concepts.contract import Concepts

_WEIGHT_DECAY, _PROBE_ITERATIONS = 3e-5, 40


@dataclass(frozen=True)
class Gates(Concepts):
    """Concepts whose score is sigmoid(w·z + b), and which decode to Σ score × vector.

    Probes and vectors act on standardized activations z = (x − `mean`) / `scale`.
    """

    mean: Tensor
    scale: Tensor
    weights: Tensor
    biases: Tensor
    vectors: Tensor

    @classmethod
    def from_probes(
        cls, mean: Tensor, scale: Tensor, weights: Tensor, biases: Tensor, standardized: Tensor
    ) -> Self:
        """Give each probe the least-squares vector that reconstructs z from its score alone."""
        scores = (standardized @ weights.T + biases).sigmoid()
        vectors = scores.T @ standardized / scores.square().sum(0)[:, None].clamp(min=1e-12)
        return cls(mean, scale, weights, biases, vectors)

    def encode(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.scale @ self.weights.T + self.biases).sigmoid()

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.vectors * self.scale + self.mean

    @property
    def directions(self) -> Tensor:
        return self.vectors

    def select(self, index: Tensor | list[int]) -> Self:
        """Keep only the gates at `index`."""
        weights, biases, vectors = self.weights[index], self.biases[index], self.vectors[index]
        return replace(self, weights=weights, biases=biases, vectors=vectors)

    def ablation_fn(self, concepts: list[int], mean: Tensor) -> Ablation:
        """Subtract a gate's vector where it fires; of overlapping gates, only the strongest's."""
        return self.select(concepts)._subtract_strongest

    def _subtract_strongest(self, values: Tensor) -> Tensor:
        scores, strongest = self.encode(values).max(-1)
        return values - scores[..., None] * self.vectors[strongest] * self.scale


@torch.enable_grad()
def fit_probes(values: Tensor, members: Tensor, mean: Tensor) -> Gates:
    """Fit a logistic probe to each column of `members` by L-BFGS, and return them as gates.

    Args:
        values: Activations `[positions, width]`.
        members: The labels, 0 or 1, `[positions, concepts]`.
        mean: The mean activation.
    """
    scale = (values - mean).square().mean().sqrt()
    values = (values - mean) / scale
    weights = values.new_zeros(members.shape[1], values.shape[1]).requires_grad_()
    biases = members.mean(0).clamp(1e-4, 0.9).logit().requires_grad_()
    optimizer = torch.optim.LBFGS(
        [weights, biases], max_iter=_PROBE_ITERATIONS, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        errors = binary_cross_entropy_with_logits(values @ weights.T + biases, members)
        total = errors * len(weights) + _WEIGHT_DECAY * weights.square().sum()
        total.backward()
        return total.detach()

    optimizer.step(loss)
    return Gates.from_probes(mean, scale, weights.detach(), biases.detach(), values)
