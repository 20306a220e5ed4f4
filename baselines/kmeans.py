"""k-means centroids as concepts."""

from dataclasses import dataclass

import torch
from sklearn import cluster
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.mlp import mean_and_scale
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head


@dataclass(frozen=True)
class Centres(Concepts):
    """Concepts whose scores are 1 / (1 + distance to the centroid), normalized to sum to 1."""

    mean: Tensor
    centres: Tensor
    unit: float = 1.0  # distances are divided by this

    def encode(self, values: Tensor) -> Tensor:
        # cdist's matmul mode loses precision close to a centroid, where scores matter most.
        distances = torch.cdist(
            values.flatten(0, -2), self.centres, compute_mode="donot_use_mm_for_euclid_dist"
        )
        closeness = 1 / (1 + distances.unflatten(0, values.shape[:-1]) / self.unit)
        return closeness / closeness.sum(-1, keepdim=True)

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.centres

    @property
    def directions(self) -> Tensor:
        return self.centres - self.mean


@dataclass(frozen=True)
class KMeans(ConceptMethod):
    """scikit-learn's k-means on the activations.

    Args:
        restarts: The number of initializations.
        relative_distances: Divide distances by the activations' standard deviation. Without it,
            tiny activations give nearly equal scores.
    """

    concepts_class = Centres
    restarts: int = 10
    relative_distances: bool = False

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Centres:
        sample = budget.sample(train, seed)
        if n_concepts > len(sample):
            raise MethodFailedError(f"there are only {len(sample)} activations to cluster")
        kmeans = cluster.KMeans(n_concepts, n_init=self.restarts, random_state=seed)
        centres = kmeans.fit(sample.cpu().numpy()).cluster_centers_
        mean, scale = mean_and_scale(sample)
        unit = float(scale) if self.relative_distances else 1.0
        return Centres(mean, torch.tensor(centres, device=train.device), unit)
