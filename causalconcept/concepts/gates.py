"""Concepts as gates: each says how far a position holds it, and what to take away there."""

from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor

from causalconcept.concepts.ablation import Ablation
from causalconcept.concepts.contract import Concepts


@dataclass(frozen=True)
class Gates(Concepts):
    """A score is the sigmoid of a linear probe, and decodes to its share of one vector.

    The probes read, and the vectors are in, units of `scale` around `mean`.
    """

    mean: Tensor
    scale: Tensor
    weights: Tensor
    biases: Tensor
    vectors: Tensor

    @classmethod
    def of_probes(
        cls, mean: Tensor, scale: Tensor, weights: Tensor, biases: Tensor, standardised: Tensor
    ) -> Self:
        """Give each probe the vector that best rebuilds the positions from its score alone."""
        scores = (standardised @ weights.T + biases).sigmoid()
        vectors = scores.T @ standardised / scores.square().sum(0)[:, None].clamp(min=1e-12)
        return cls(mean, scale, weights, biases, vectors)

    def encode(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.scale @ self.weights.T + self.biases).sigmoid()

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.vectors * self.scale + self.mean

    @property
    def directions(self) -> Tensor:
        return self.vectors

    def select(self, places: Tensor | list[int]) -> Self:
        weights, biases, vectors = self.weights[places], self.biases[places], self.vectors[places]
        return replace(self, weights=weights, biases=biases, vectors=vectors)

    def ablation_fn(self, concepts: list[int], mean: Tensor) -> Ablation:
        """Subtract each gate's vector at the positions where it fires."""
        return self.select(concepts).removed_from

    def removed_from(self, values: Tensor) -> Tensor:
        """Remove all the concepts. They may overlap, so a position loses only its strongest."""
        scores, strongest = self.encode(values).max(-1)
        return values - scores[..., None] * self.vectors[strongest] * self.scale
