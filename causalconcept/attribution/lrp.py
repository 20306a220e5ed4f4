"""Layer-wise relevance propagation (LRP) rules of Chefer, Gur and Wolf (CVPR 2021).

Each rule conserves the total relevance. Relevance has one more leading axis than the activations,
for the targets.
"""

import torch
from torch import Tensor


def _divide(numerator: Tensor, denominator: Tensor) -> Tensor:
    return torch.where(denominator == 0, 0.0, numerator / denominator)


def projection(inputs: Tensor, directions: Tensor) -> Tensor:
    """Distribute one unit of relevance per direction over its dot product's positive terms."""
    terms = (inputs * directions).clamp(min=0)
    return _divide(terms, terms.sum(-1, keepdim=True))


def linear(
    relevance: Tensor, inputs: Tensor, unbiased: Tensor, weight: Tensor, magnitude: Tensor
) -> Tensor:
    """Propagate through a linear layer by the positive terms xⱼwᵢⱼ (LRP with α = 1, β = 0).

    `unbiased` is the output without its bias and `magnitude` is |weight|. Writing the positive
    part as (xw + |x||w|) / 2 saves one of the four products that the rule would take.
    """
    size = inputs.abs()
    shares = _divide(relevance, unbiased + size @ magnitude.T)
    return inputs * (shares @ weight) + size * (shares @ magnitude)


def addition(relevance: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Propagate through a skip connection, rescaling both branches so that they do not explode."""

    def total(values: Tensor) -> Tensor:
        return values.sum((-2, -1), keepdim=True)

    shares = _divide(relevance, first + second)
    branches = first * shares, second * shares
    scale = _divide(total(relevance), total(branches[0]).abs() + total(branches[1]).abs())
    left, right = (branch * total(branch).sign() * scale for branch in branches)
    return left, right


def product(relevance: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """Propagate through `left @ right`, with half of the relevance to each factor."""
    shares = _divide(relevance, left @ right) / 2
    return left * (shares @ right.mT), right * (left.mT @ shares)
