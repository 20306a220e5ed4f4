"""Reliance: cluster the activations, weighted by the gradient of the model's output."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from causalconcept.activations import Activations
from causalconcept.concepts.clustering import cluster_directions
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.positions import WHITENING_RIDGE, Positions, matrix_power, rarity
from causalconcept.models.split import Head

# Scores are half-whitened, as full whitening would suppress a feature that fills whole texts.
SCORE_POWER = -0.25
LARGEST_COSINE = 0.78
_ORTHOGONALIZE_STEPS = 20


@dataclass(frozen=True)
class Prototypes(Concepts):
    """Concepts whose score is ReLU(cosine with a centroid), after partial whitening."""

    mean: Tensor
    whiten: Tensor
    centres: Tensor  # whitened, and of unit length
    erasure_directions: Tensor
    decoder: Tensor  # linear: a row for each score, then the bias

    def encode(self, values: Tensor) -> Tensor:
        return (normalize((values - self.mean) @ self.whiten, dim=-1) @ self.centres.T).relu()

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.decoder[:-1] + self.decoder[-1]

    @property
    def directions(self) -> Tensor:
        return self.erasure_directions


@dataclass(frozen=True)
class Reliance(ConceptMethod):
    """Find concepts by clustering the activations, weighted by the model's gradients.

    It is not in the paper. It trains nothing and so ignores the budget: each training example takes
    one forward and one backward pass through ψ.

    Args:
        expansion: How many k-means clusters to start from for each concept, before merging.
        max_positions: The most positions to use.
    """

    concepts_class = Prototypes
    expansion: int = 3
    max_positions: int = 50_000

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Prototypes:
        positions = Positions.read(train, head, self.max_positions)
        values, mean, transform = positions.values, positions.mean, positions.transform
        centred = values - mean
        features = centred @ transform
        points = normalize(features)
        # The square root keeps weight on features with small gradients at many positions.
        weights = positions.gradients.norm(dim=1).sqrt() * features.norm(dim=1)
        weights = positions.normalize_per_example(
            weights * rarity(points, positions.example_index, seed)
        )
        members = cluster_directions(points, weights, n_concepts, self.expansion, seed)
        centres = members @ centred
        # Erasure has most effect halfway between the centroid and the direction that ψ reads.
        erasure_directions = normalize(centres) + normalize(members @ points @ transform.T)
        half_whiten = matrix_power(positions.covariance, SCORE_POWER, WHITENING_RIDGE)
        concepts = Prototypes(
            mean,
            half_whiten,
            normalize(centres @ half_whiten),
            orthogonalize(erasure_directions),
            mean,
        )
        scores = pad(concepts.encode(values), (0, 1), value=1)
        return replace(concepts, decoder=torch.linalg.pinv(scores) @ values)


def orthogonalize(directions: Tensor) -> Tensor:
    """Partly orthogonalize the directions (Löwdin), until no cosine exceeds `LARGEST_COSINE`."""
    unit = normalize(directions)
    for step in range(_ORTHOGONALIZE_STEPS + 1):
        rotated = normalize(
            matrix_power(unit @ unit.T, -step / _ORTHOGONALIZE_STEPS / 2, 1e-6) @ unit
        )
        if float((rotated @ rotated.T).abs().triu(1).max()) <= LARGEST_COSINE:
            break
    return rotated
