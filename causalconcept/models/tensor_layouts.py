"""Detecting the order of a layer's batch, token and feature axes from its outputs."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.models.split import Batch


@dataclass(frozen=True)
class TensorLayout:
    """The indices of the batch, token and feature axes, and the count of leading positions."""

    axes: tuple[int, int, int] = (0, 1, 2)
    leading: int = 0  # such as prompt tuning's virtual tokens

    def apply(self, change: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
        """Apply `change` to the tokens' part of `values`, viewed as `[texts, positions, width]`."""
        if self == TensorLayout():
            return change(values)
        arranged = values.permute(self.axes)
        parts = arranged[:, : self.leading], change(arranged[:, self.leading :])
        return torch.cat(parts, 1).movedim((0, 1, 2), self.axes).contiguous()


def find_layout(read: Callable[[Batch], Tensor], example: Batch) -> TensorLayout | None:
    """Detect the layout of `read(example)` for one text. None if it has no vector per token."""
    length = example.mask.shape[1]
    alone, twice = read(example), read(example.select([0, 0], length))
    grown = [axis for axis in range(3) if alone.shape[axis] != twice.shape[axis]]
    if len(grown) != 1 or alone.shape[grown[0]] != 1:
        return None
    texts, first, second = *grown, *(axis for axis in range(3) if axis not in grown)
    orders = (texts, first, second), (texts, second, first)
    if alone.shape[first] == length != alone.shape[second]:
        return TensorLayout(orders[0])
    # The sizes are ambiguous, so replace single tokens and see where the output changes most.
    positions = [length // 3, length // 2, 2 * length // 3]
    changes = [read(_with_another_token(example, position)) - alone for position in positions]
    for axes in orders:
        moved = [int(change.permute(axes)[0].norm(dim=-1).argmax()) for change in changes]
        spare = alone.shape[axes[1]] - length
        for leading in (0, spare) if spare >= 0 else ():
            if (
                sum(at == leading + position for at, position in zip(moved, positions, strict=True))
                >= 2
            ):
                return TensorLayout(axes, leading)
    return next((TensorLayout(axes) for axes in orders if alone.shape[axes[1]] == length), None)


def _with_another_token(example: Batch, position: int) -> Batch:
    ids = example.inputs.clone()
    others = ids[0, ids[0] != ids[0, position]]
    if len(others):
        ids[0, position] = others[len(others) // 2]
    return example._replace(inputs=ids)
