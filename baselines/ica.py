"""Independent components as concepts."""

from dataclasses import dataclass

import torch
from sklearn.decomposition import FastICA
from torch import Tensor

from baselines.pca import Pca
from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts, upward_signs
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head


@dataclass(frozen=True)
class Sources(Concepts):
    """Independent components: `unmixing` encodes and `mixing` decodes."""

    mean: Tensor
    unmixing: Tensor
    mixing: Tensor

    def encode(self, values: Tensor) -> Tensor:
        return (values - self.mean) @ self.unmixing.T

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.mixing + self.mean

    @property
    def directions(self) -> Tensor:
        return self.mixing


@dataclass(frozen=True)
class Ica(ConceptMethod):
    """FastICA on the top principal components."""

    concepts_class = Sources

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Sources:
        # FastICA's own whitening would do the same, but with a full SVD of all the activations.
        pca = Pca().fit(train, head, n_concepts, budget, seed)
        reduced = pca.encode(budget.sample(train, seed))
        if not reduced.std(0).min() > 0:
            raise MethodFailedError(f"the activations have fewer than {n_concepts} components")
        ica = FastICA(random_state=seed, max_iter=500).fit(reduced.double().cpu().numpy())
        unmixing, mixing = (
            torch.tensor(array).to(reduced) for array in (ica.components_, ica.mixing_)
        )
        signs = upward_signs(reduced @ unmixing.T)[:, None]
        return Sources(
            pca.mean, signs * unmixing @ pca.components, signs * mixing.T @ pca.components
        )
