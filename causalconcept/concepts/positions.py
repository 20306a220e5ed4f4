"""Per-token activations and gradients, and the metric in which Reliance clusters."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.concepts.sensitivity import sensitivities
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head

# As a fraction of the mean variance. It keeps whitening from amplifying low-variance noise.
WHITENING_RIDGE = 0.1
SENSITIVITY_POWER = 0.25
_COMPARED_EXAMPLES = 24


@dataclass(frozen=True)
class Positions:
    """The activations and gradients at each position that is neither padding nor ignored.

    Attributes:
        values: The activations, `[positions, width]`.
        gradients: The margin's gradient there, normalized to unit length over each example.
        example_index: For each position, an index into `rows`.
        rows: Each example's row in the training data.
        mean: The mean activation.
        covariance: The activations' covariance.
        transform: Whitens, and then stretches the directions that the output is sensitive to.
    """

    values: Tensor
    gradients: Tensor
    example_index: Tensor
    rows: Tensor
    mean: Tensor
    covariance: Tensor
    transform: Tensor

    @classmethod
    def read(cls, train: Activations, head: Head, max_positions: int) -> Self:
        """Differentiate ψ on as many of the first examples as fit in `max_positions`."""
        data = train.first(max(1, int((train.lengths.cumsum(0) <= max_positions).sum())))
        parts = [
            (
                hidden.values[hidden.mask],
                normalize(gradient.flatten(1), eps=1e-30).view_as(gradient)[hidden.mask],
                hidden.mask.sum(1),
                rows,
            )
            for rows, hidden, gradient in sensitivities(data, head)
        ]
        values, gradients, lengths, rows = map(torch.cat, zip(*parts, strict=True))
        centred = values - (mean := values.mean(0))
        if not (centred.any() and gradients.any() and gradients.isfinite().all()):
            raise MethodFailedError("the model's output does not vary with these activations")
        covariance = centred.T @ centred / len(centred)
        whiten, unwhiten = (matrix_power(covariance, half, WHITENING_RIDGE) for half in (-0.5, 0.5))
        whitened_gradients = gradients @ unwhiten
        transform = whiten @ matrix_power(
            whitened_gradients.T @ whitened_gradients, SENSITIVITY_POWER
        )
        example_index = torch.repeat_interleave(lengths)
        return cls(values, gradients, example_index, rows, mean, covariance, transform)

    def normalize_per_example(self, weights: Tensor) -> Tensor:
        """Normalize `weights` to sum to 1 in each example, so that all examples count equally."""
        totals = weights.new_zeros(len(weights)).index_add(0, self.example_index, weights)
        return weights / totals[self.example_index].clamp(min=torch.finfo(totals.dtype).tiny)


def rarity(points: Tensor, example_index: Tensor, seed: int) -> Tensor:
    """Return each point's mean cosine distance to the nearest point of a random example.

    Like IDF, it is near 0 for a token that every input has, such as [CLS].

    Args:
        points: Unit vectors `[positions, width]`.
        example_index: The example of each position, in ascending order.
        seed: Seeds the choice of examples.
    """
    examples = torch.randperm(
        int(example_index[-1]) + 1, generator=torch.Generator().manual_seed(seed)
    )
    nearest = [
        (points @ points[example_index == example].T).amax(1)
        for example in examples[:_COMPARED_EXAMPLES].tolist()
    ]
    return (1 - torch.stack(nearest).mean(0)).clamp(min=1e-3)


def matrix_power(matrix: Tensor, exponent: float, ridge: float = 0) -> Tensor:
    """Raise a positive semi-definite matrix to a power, after adding `ridge` × mean eigenvalue."""
    eigenvalues, eigenvectors = torch.linalg.eigh(matrix.double())
    eigenvalues = eigenvalues.clamp(min=0)
    return (
        (eigenvectors * (eigenvalues + ridge * eigenvalues.mean()) ** exponent) @ eigenvectors.T
    ).to(matrix)
