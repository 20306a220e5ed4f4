"""Cluster centres as concepts."""

from dataclasses import dataclass

import torch
from sklearn import cluster
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head


@dataclass(frozen=True)
class Centres(Concepts):
    mean: Tensor
    centres: Tensor

    def encode(self, values: Tensor) -> Tensor:
        # The matrix-product shortcut loses precision close to a centre, where scores matter most.
        distances = torch.cdist(
            values.flatten(0, -2), self.centres, compute_mode="donot_use_mm_for_euclid_dist"
        )
        closeness = 1 / (1 + distances.unflatten(0, values.shape[:-1]))
        return closeness / closeness.sum(-1, keepdim=True)

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.centres

    @property
    def directions(self) -> Tensor:
        return self.centres - self.mean


@dataclass(frozen=True)
class KMeans(ConceptMethod):
    concepts_class = Centres
    restarts: int = 10

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Centres:
        sample = budget.sample(train, seed)
        if n_concepts > len(sample):
            raise MethodFailedError(f"there are only {len(sample)} activations to cluster")
        kmeans = cluster.KMeans(n_concepts, n_init=self.restarts, random_state=seed)
        centres = kmeans.fit(sample.cpu().numpy()).cluster_centers_
        return Centres(sample.mean(0), torch.tensor(centres, device=train.device))
