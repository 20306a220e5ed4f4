"""Principal components as concepts."""

from dataclasses import dataclass

import torch
from sklearn.decomposition import PCA
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts, upward_signs
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head


@dataclass(frozen=True)
class Components(Concepts):
    """Concepts whose scores are the projections on the principal components."""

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
    """scikit-learn's PCA on the activations."""

    concepts_class = Components

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Components:
        sample = budget.sample(train, seed)
        if n_concepts > min(sample.shape):
            raise MethodFailedError(f"the activations have only {min(sample.shape)} components")
        pca = PCA(n_concepts, random_state=seed).fit(sample.cpu().numpy())
        mean, components = (
            torch.tensor(array).to(sample) for array in (pca.mean_, pca.components_)
        )
        if train.lengths.max() > 1:
            components *= upward_signs(sample @ components.T)[:, None]
        return Components(mean, components)
