"""Positions as the model reads them: activations, gradients and a metric made from both."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.concepts.sensitivity import sensitivities
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head

# A share of the mean variance, added so that noise in quiet directions is not blown up.
WHITENING_RIDGE = 0.1
SENSITIVITY_POWER = 0.25
_COMPARED_EXAMPLES = 24


@dataclass(frozen=True)
class Positions:
    """The scored positions of the first examples. An example's gradients have length 1."""

    values: Tensor
    gradients: Tensor
    owners: Tensor  # numbers the examples in the order in which they were read
    rows: Tensor  # the row of each of those examples
    mean: Tensor
    covariance: Tensor
    # Whitens, and then stretches the directions that the model's output is sensitive to.
    transform: Tensor

    @classmethod
    def read(cls, train: Activations, head: Head, max_positions: int) -> Self:
        data = train.first(max(1, int((train.lengths.cumsum(0) <= max_positions).sum())))
        parts = [
            (
                hidden.values[hidden.mask],
                normalize(found.flatten(1), eps=1e-30).view_as(found)[hidden.mask],
                hidden.mask.sum(1),
                rows,
            )
            for rows, hidden, found in sensitivities(data, head)
        ]
        values, gradients, lengths, rows = map(torch.cat, zip(*parts, strict=True))
        centred = values - (mean := values.mean(0))
        if not (centred.any() and gradients.any() and gradients.isfinite().all()):
            raise MethodFailedError("the model's output does not vary with these activations")
        covariance = centred.T @ centred / len(centred)
        whiten, unwhiten = (power(covariance, half, WHITENING_RIDGE) for half in (-0.5, 0.5))
        whitened_gradients = gradients @ unwhiten
        transform = whiten @ power(whitened_gradients.T @ whitened_gradients, SENSITIVITY_POWER)
        owners = torch.repeat_interleave(lengths)
        return cls(values, gradients, owners, rows, mean, covariance, transform)

    def shares(self, weights: Tensor) -> Tensor:
        """Give every example the same say, however sure of it the model is."""
        totals = weights.new_zeros(len(weights)).index_add(0, self.owners, weights)
        return weights / totals[self.owners].clamp(min=torch.finfo(totals.dtype).tiny)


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


def power(matrix: Tensor, exponent: float, ridge: float = 0) -> Tensor:
    """Raise a positive semi-definite matrix to a power, after adding a ridge."""
    sizes, axes = torch.linalg.eigh(matrix.double())
    sizes = sizes.clamp(min=0)
    return ((axes * (sizes + ridge * sizes.mean()) ** exponent) @ axes.T).to(matrix)
