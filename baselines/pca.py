"""Principal components as concepts."""

from dataclasses import dataclass

import torch
from sklearn.decomposition import PCA
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head


@dataclass(frozen=True)
class Components(Concepts):
    mean: Tensor
    components: Tensor

    def encode(self, values: Tensor) -> Tensor:
        return (values - self.mean) @ self.components.T

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.components + self.mean

    @property
    def directions(self) -> Tensor:
        return self.components


@dataclass(frozen=True)
class Pca(ConceptMethod):
    concepts_class = Components

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Components:
        sample = train.sample(budget.positions, seed).cpu().numpy()
        if n_concepts > min(sample.shape):
            raise MethodFailedError(f"the activations have only {min(sample.shape)} components")
        pca = PCA(n_concepts, random_state=seed).fit(sample)
        return Components(
            torch.tensor(pca.mean_, device=train.device),
            torch.tensor(pca.components_, device=train.device),
        )
