"""What all stacked training shares. The first axis of every tensor is the fit."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from causalconcept.concepts.mlp import Mlp

T = TypeVar("T")
# A weight `[fits, inputs, outputs]` and a bias `[fits, 1, outputs]`.
Affine = tuple[Tensor, Tensor]
# The most positions in one step of a stack. On a CPU, more would not fit in the cache.
_CPU_POSITIONS, _CPU_FITS, _GPU_FITS = 2048, 10, 32
# Narrower layers gain nothing from `_TrainedAffine`.
_WIDE = 64


def stacks_of(fits: Sequence[T], positions: int, device: torch.device) -> Iterator[Sequence[T]]:
    """Split fits into stacks of a size that suits the device.

    Args:
        fits: Anything that stands for a fit.
        positions: The number of positions in one fit's batch.
        device: Where they are trained.
    """
    size = max(1, min(_CPU_FITS, _CPU_POSITIONS // positions))
    size = _GPU_FITS if device.type == "cuda" else size
    return (fits[start : start + size] for start in range(0, len(fits), size))


def transposed(mlp: Mlp) -> list[Tensor]:
    """Return an MLP's parameters as one fit's slices of two `Affine` layers."""
    return [torch.atleast_2d(part.t()) for part in mlp.parameters]


def from_transposed(parts: Sequence[Tensor]) -> Mlp:
    """Invert `transposed`, into tensors of their own."""
    first, first_bias, second, second_bias = (part.clone() for part in parts)
    return Mlp(first.T.contiguous(), first_bias[0], second.T.contiguous(), second_bias[0])


class StackedMlp:
    """Several MLPs of one shape, which it is made from."""

    def __init__(self, members: Sequence[Mlp]) -> None:
        self.weights = list(map(torch.stack, zip(*map(transposed, members), strict=True)))

    def __call__(self, inputs: Tensor) -> Tensor:
        first, first_bias, second, second_bias = self.weights
        return affine((second, second_bias), affine((first, first_bias), inputs).relu_())

    def unstacked(self) -> list[Mlp]:
        return list(map(from_transposed, zip(*self.weights, strict=True)))


def affine(layer: Affine, inputs: Tensor) -> Tensor:
    """Apply each fit's layer to its `inputs`, `[fits, rows, inputs]`."""
    weight, bias = layer
    if weight.requires_grad and inputs.is_cpu and min(weight.shape[1:]) >= _WIDE:
        return _TrainedAffine.apply(inputs, weight, bias)
    return torch.baddbmm(bias, inputs, weight)


class _TrainedAffine(torch.autograd.Function):
    """Autograd's own weight gradient has a transposed left factor, which halves oneDNN's speed."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        return torch.bmm(inputs, weight).add_(bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (inputs, weight), (gradient,) = context.saved_tensors, gradients
        if inputs.numel() <= gradient.numel() + weight.numel():
            of_weight = torch.bmm(inputs.mT.contiguous(), gradient)
        else:
            of_weight = torch.bmm(gradient.mT.contiguous(), inputs).mT
        of_inputs = torch.bmm(gradient, weight.mT) if context.needs_input_grad[0] else None
        return of_inputs, of_weight, gradient.sum(1, keepdim=True)
