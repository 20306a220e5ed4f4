"""Mean ablation: erasing directions from activations."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import normalize

# Maps activations `[..., width]` to the same activations with some concepts removed.
Ablation = Callable[[Tensor], Tensor]


def erase(values: Tensor, direction: Tensor, mean: Tensor) -> Tensor:
    """Mean-ablate one direction: x − ((x − μ)·u) u, where u is the unit direction.

    Args:
        values: Activations `[..., width]`.
        direction: `[width]`, or `[examples, width]` for one direction per example.
        mean: The mean activation μ, `[width]`.
    """
    unit = normalize(direction, dim=-1)
    if unit.ndim == 2:
        return values - (values - mean) @ unit[:, :, None] * unit[:, None]
    return values - ((values - mean) @ unit)[..., None] * unit


def mean_ablation(directions: Tensor, mean: Tensor) -> Ablation:
    """Return a function that mean-ablates the span of several directions.

    Args:
        directions: `[count, width]`.
        mean: The mean activation, `[width]`.
    """
    if len(directions) == 1:
        return partial(erase, direction=directions[0], mean=mean)
    # The directions are not orthogonal, so erasing them in turn would partly restore earlier ones.
    _, singular_values, axes = torch.linalg.svd(directions, full_matrices=False)
    return partial(_erase_span, basis=axes[singular_values > 1e-5 * singular_values[0]], mean=mean)


def _erase_span(values: Tensor, basis: Tensor, mean: Tensor) -> Tensor:
    return values - (values - mean) @ basis.T @ basis
