"""The relevance rules of Chefer, Gur and Wolf (CVPR 2021). Each conserves the total.

Relevance has one more leading axis than the activations, for the targets.
"""

import torch
from torch import Tensor


def _divide(numerator: Tensor, denominator: Tensor) -> Tensor:
    return torch.where(denominator == 0, 0.0, numerator / denominator)


def projection(inputs: Tensor, directions: Tensor) -> Tensor:
    """One unit of relevance for each direction, shared by the terms that raise its dot product."""
    terms = (inputs * directions).clamp(min=0)
    return _divide(terms, terms.sum(-1, keepdim=True))


def linear(
    relevance: Tensor, inputs: Tensor, unbiased: Tensor, weight: Tensor, magnitude: Tensor
) -> Tensor:
    """Share each output's relevance among its positive terms xⱼwᵢⱼ (LRP with α = 1, β = 0).

    `unbiased` is the output without its bias and `magnitude` is |weight|. Writing the positive
    part as (xw + |x||w|) / 2 saves one of the four products that the rule would take.
    """
    size = inputs.abs()
    shares = _divide(relevance, unbiased + size @ magnitude.T)
    return inputs * (shares @ weight) + size * (shares @ magnitude)


def addition(relevance: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Split over a skip connection, then rescale both branches, which would otherwise explode."""

    def total(values: Tensor) -> Tensor:
        return values.sum((-2, -1), keepdim=True)

    shares = _divide(relevance, first + second)
    branches = first * shares, second * shares
    scale = _divide(total(relevance), total(branches[0]).abs() + total(branches[1]).abs())
    left, right = (branch * total(branch).sign() * scale for branch in branches)
    return left, right


def product(relevance: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """Split over `left @ right`. Either factor accounts for all of it, so each gets half."""
    shares = _divide(relevance, left @ right) / 2
    return left * (shares @ right.mT), right * (left.mT @ shares)
