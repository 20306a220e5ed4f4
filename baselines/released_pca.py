"""PCA with the released code's ablation, which removes no component.

"Removing concept i" resets feature i of the reconstruction to its mean.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from baselines.pca import Components, Pca
from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.models.split import Head


@dataclass(frozen=True)
class FeatureSwitches(Concepts):
    """The scores are an on/off switch for each of the first n features, then the n components."""

    pca: Components

    def encode(self, values: Tensor) -> Tensor:
        components = self.pca.encode(values)
        return torch.cat([torch.ones_like(components), components], -1)

    def decode(self, scores: Tensor) -> Tensor:
        switches, components = scores.chunk(2, -1)
        decoded = self.pca.decode(components)
        return decoded - (1 - switches) @ self._features * (decoded - self.pca.mean)

    @property
    def directions(self) -> Tensor:
        return torch.cat([self._features, self.pca.components])

    @property
    def explained(self) -> list[int]:
        return list(range(len(self.pca.components)))

    @property
    def _features(self) -> Tensor:
        return torch.eye(*self.pca.components.shape, device=self.pca.mean.device)


@dataclass(frozen=True)
class ReleasedPca(ConceptMethod):
    """PCA whose ablation resets a feature of the reconstruction."""

    concepts_class = FeatureSwitches

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> FeatureSwitches:
        return FeatureSwitches(Pca().fit(train, head, n_concepts, budget, seed))
