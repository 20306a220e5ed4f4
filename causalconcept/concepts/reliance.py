"""Reliance: cluster the positions that the model relies on, by what the model reads in them.

docs/reliance.md gives the steps and their reasons.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from causalconcept.activations import Activations
from causalconcept.concepts.clustering import cluster_directions
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.sensitivity import sensitivities
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head

# A share of the mean variance, added so that noise in quiet directions is not blown up.
WHITENING_RIDGE = 0.1
SENSITIVITY_POWER = 0.25
# Scores whiten only halfway: in full, a pattern that fills a whole text would all but vanish.
SCORE_POWER = -0.25
LARGEST_COSINE = 0.78
_SPREADING_STEPS = 20
_COMPARED_EXAMPLES = 24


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
        rows = int((train.lengths.cumsum(0) <= self.max_positions).sum())
        values, gradients, owners = _positions(train.first(max(1, rows)), head)
        mean = values.mean(0)
        centred = values - mean
        if not (centred.any() and gradients.any() and gradients.isfinite().all()):
            raise MethodFailedError("the model's output does not vary with these activations")
        covariance = centred.T @ centred / len(centred)
        whiten, unwhiten = (_power(covariance, power, WHITENING_RIDGE) for power in (-0.5, 0.5))
        # In whitened space, stretch the directions that the model's output is sensitive to.
        whitened_gradients = gradients @ unwhiten
        transform = whiten @ _power(whitened_gradients.T @ whitened_gradients, SENSITIVITY_POWER)
        features = centred @ transform
        points = normalize(features)
        # The root leaves weight for what the model reads a little of at many positions.
        weights = gradients.norm(dim=1).sqrt() * features.norm(dim=1) * rarity(points, owners, seed)
        # Every example has the same say, however sure of it the model is.
        totals = weights.new_zeros(len(weights)).index_add(0, owners, weights)
        weights = weights / totals[owners].clamp(min=torch.finfo(totals.dtype).tiny)
        members = cluster_directions(points, weights, n_concepts, self.expansion, seed)
        centres = members @ centred
        # Erasing a direction does most halfway between what is there and what the model reads.
        erasure_directions = normalize(centres) + normalize(members @ points @ transform.T)
        half_whiten = _power(covariance, SCORE_POWER, WHITENING_RIDGE)
        concepts = Prototypes(
            mean, half_whiten, normalize(centres @ half_whiten), spread(erasure_directions), mean
        )
        scores = pad(concepts.encode(values), (0, 1), value=1)
        return replace(concepts, decoder=torch.linalg.pinv(scores) @ values)


def _positions(data: Activations, head: Head) -> tuple[Tensor, Tensor, Tensor]:
    """Each position's activation, gradient and example. An example's gradients have length 1."""
    values, gradients, lengths = [], [], []
    for hidden, found in sensitivities(data, head):
        values.append(hidden.values[hidden.mask])
        gradients.append(normalize(found.flatten(1), eps=1e-30).view_as(found)[hidden.mask])
        lengths.append(hidden.mask.sum(1))
    return torch.cat(values), torch.cat(gradients), torch.repeat_interleave(torch.cat(lengths))


def rarity(points: Tensor, owners: Tensor, seed: int) -> Tensor:
    """How far each unit vector is from its nearest one in a random example, on average.

    It is near 0 for what every input has, such as [CLS], which cannot tell inputs apart.
    """
    examples = torch.randperm(int(owners[-1]) + 1, generator=torch.Generator().manual_seed(seed))
    nearest = [
        (points @ points[owners == example].T).amax(1)
        for example in examples[:_COMPARED_EXAMPLES].tolist()
    ]
    return (1 - torch.stack(nearest).mean(0)).clamp(min=1e-3)


def _power(matrix: Tensor, exponent: float, ridge: float = 0) -> Tensor:
    """Raise a positive semi-definite matrix to a power, after adding a ridge."""
    sizes, axes = torch.linalg.eigh(matrix.double())
    sizes = sizes.clamp(min=0)
    return ((axes * (sizes + ridge * sizes.mean()) ** exponent) @ axes.T).to(matrix)


def spread(directions: Tensor) -> Tensor:
    """Turn the directions towards right angles, no further than it takes to make them distinct."""
    unit = normalize(directions)
    for step in range(_SPREADING_STEPS + 1):
        turned = normalize(_power(unit @ unit.T, -step / _SPREADING_STEPS / 2, 1e-6) @ unit)
        if float((turned @ turned.T).abs().triu(1).max()) <= LARGEST_COSINE:
            break
    return turned
