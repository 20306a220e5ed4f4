"""Semi-NMF (Ding et al., 2010): the scores are non-negative, but the activations need not be."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from baselines.kmeans import KMeans
from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.models.split import Head

SWEEPS = 10


@dataclass(frozen=True)
class Parts(Concepts):
    """A dictionary of unit vectors, with non-negative codes as scores."""

    mean: Tensor
    parts: Tensor  # of unit length

    def encode(self, values: Tensor) -> Tensor:
        """Solve non-negative least squares by coordinate descent."""
        residual = (values - self.mean).flatten(0, -2) @ self.parts.T
        overlaps, scores = self.parts @ self.parts.T, torch.zeros_like(residual)
        for _ in range(SWEEPS):
            for part, overlap in enumerate(overlaps):
                step = residual[:, part].maximum(-scores[:, part])
                scores[:, part] += step
                residual.addr_(step, overlap, alpha=-1)
        return scores.unflatten(0, values.shape[:-1])

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.parts + self.mean

    @property
    def directions(self) -> Tensor:
        return self.parts


@dataclass(frozen=True)
class SemiNmf(ConceptMethod):
    """Alternating least squares on centred activations, initialized by k-means.

    scikit-learn's NMF would need the activations shifted to be non-negative, and every component
    would then contain the shift.

    Args:
        rounds: The number of alternations.
    """

    concepts_class = Parts
    rounds: int = 30

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Parts:
        start = KMeans(restarts=1).fit(train, head, n_concepts, budget, seed)
        sample = budget.sample(train, seed)
        centred, concepts = sample - start.mean, Parts(start.mean, normalize(start.directions))
        for _ in range(self.rounds):
            scores = concepts.encode(sample)
            parts = torch.linalg.pinv(scores.T @ scores, hermitian=True) @ (scores.T @ centred)
            used = scores.any(0)[:, None]
            concepts = Parts(start.mean, torch.where(used, normalize(parts), concepts.parts))
        return concepts
