"""Reliance: cluster the positions that the model relies on, by what the model reads in them.

docs/methods.md gives the steps and their reasons.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from causalconcept.activations import Activations
from causalconcept.concepts.clustering import cluster_directions
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.positions import WHITENING_RIDGE, Positions, power, rarity
from causalconcept.models.split import Head

# Scores whiten only halfway: in full, a pattern that fills a whole text would all but vanish.
SCORE_POWER = -0.25
LARGEST_COSINE = 0.78
_SPREADING_STEPS = 20


@dataclass(frozen=True)
class Prototypes(Concepts):
    """A score is the cosine with a concept's centre, after partial whitening, or else 0."""

    mean: Tensor
    whiten: Tensor
    centres: Tensor  # whitened, and of unit length
    erasure_directions: Tensor
    decoder: Tensor  # a row for each score, then the bias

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

    It is not in the paper. It trains nothing and so ignores the budget: each training example goes
    through ψ and back once.

    Args:
        expansion: How many k-means clusters to start from for each concept, before merging.
        max_positions: The most positions to read.
    """

    concepts_class = Prototypes
    expansion: int = 3
    max_positions: int = 50_000

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Prototypes:
        read = Positions.read(train, head, self.max_positions)
        values, mean, transform = read.values, read.mean, read.transform
        centred = values - mean
        features = centred @ transform
        points = normalize(features)
        # The root leaves weight for what the model reads a little of at many positions.
        weights = read.gradients.norm(dim=1).sqrt() * features.norm(dim=1)
        weights = read.shares(weights * rarity(points, read.owners, seed))
        members = cluster_directions(points, weights, n_concepts, self.expansion, seed)
        centres = members @ centred
        # Erasing a direction does most halfway between what is there and what the model reads.
        erasure_directions = normalize(centres) + normalize(members @ points @ transform.T)
        half_whiten = power(read.covariance, SCORE_POWER, WHITENING_RIDGE)
        concepts = Prototypes(
            mean, half_whiten, normalize(centres @ half_whiten), spread(erasure_directions), mean
        )
        scores = pad(concepts.encode(values), (0, 1), value=1)
        return replace(concepts, decoder=torch.linalg.pinv(scores) @ values)


def spread(directions: Tensor) -> Tensor:
    """Turn the directions towards right angles, no further than it takes to make them distinct."""
    unit = normalize(directions)
    for step in range(_SPREADING_STEPS + 1):
        turned = normalize(power(unit @ unit.T, -step / _SPREADING_STEPS / 2, 1e-6) @ unit)
        if float((turned @ turned.T).abs().triu(1).max()) <= LARGEST_COSINE:
            break
    return turned
