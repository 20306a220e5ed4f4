"""Any network as a split model, by hooks.

φ runs it up to the hook point. ψ runs it on stand-in tokens and swaps the activations in at the
hook point, which is the real model only if nothing passes around it. `splitting` checks that.
"""

import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from causalconcept.errors import InputError
from causalconcept.models.callers import ClassifierCaller
from causalconcept.models.hooks import HookPoint
from causalconcept.models.ignored import IgnoredPositions
from causalconcept.models.split import Batch, Head, Hidden, SplitModel, Task


class _Reached(Exception):
    """Stops the network at the hook point, with the activations there."""


def _stop(values: Tensor) -> Tensor:
    raise _Reached(values)


def _groups(mask: Tensor, pads: bool) -> Iterator[tuple[Tensor, int]]:
    """Rows that may run together, and their length."""
    if pads:
        yield torch.arange(len(mask), device=mask.device), mask.shape[1]
        return
    lengths = mask.sum(1)
    for length in lengths.unique().tolist():
        yield (lengths == length).nonzero()[:, 0], length


def _in_order(parts: list[Tensor], rows: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)[torch.cat(rows).argsort()]


def _two_classes_for_one(logits: Tensor, task: Task) -> Tensor:
    return pad(logits, (1, 0)) if logits.shape[1] == 1 and task is Task.SINGLE_LABEL else logits


class HookedHead(Head):
    """ψ: the network again, with the same weights, and without the blocks in `skipped`."""

    def __init__(self, lower: "HookedModel", stand_in: Batch, skipped: range) -> None:
        super().__init__()
        self.caller, self.task, self.pooled = lower.caller, lower.task, lower.pooled
        shared = {id(weight): weight for weight in lower.network.parameters()}
        self.network, self.stand_in = copy.deepcopy(lower.network, shared), stand_in
        lower.point.attach(self.network, self._swap)
        self._values: Tensor | None = None
        if skipped and lower.point.blocks:
            blocks: Any = self.network.get_submodule(lower.point.blocks)
            del blocks[skipped.start : skipped.stop]

    def logits(self, hidden: Hidden) -> Tensor:
        parts, places = [], []
        self.stand_in = self.stand_in.to(hidden.values.device)
        for rows, length in _groups(hidden.mask, self.caller.pads):
            values = hidden.values[rows, :length]
            self._values = values[:, 0] if self.pooled else values
            # cuDNN's recurrent layers have no backward pass in evaluation mode.
            with torch.backends.cudnn.flags(enabled=False):
                parts.append(self.caller(self.network, self._tokens(hidden.mask[rows, :length])))
            places.append(rows)
        self._values = None
        return _two_classes_for_one(_in_order(parts, places), self.task)

    def _tokens(self, mask: Tensor) -> Batch:
        if self.pooled:
            return self.stand_in.map(lambda part: part.expand(len(mask), -1))
        middle = self.stand_in.map(lambda part: part[0, part.shape[1] // 2].expand_as(mask))
        return middle._replace(mask=mask)

    def _swap(self, _: Tensor) -> Tensor:
        assert self._values is not None
        # The next layer may work in place.
        return self._values.clone()


class HookedModel(SplitModel):
    """φ by a hook. Calling it runs the network whole, so it trains as the network does."""

    pooled = False  # whether φ gives one vector for a text, rather than one for each token
    ignored = IgnoredPositions()

    def __init__(
        self, network: nn.Module, caller: ClassifierCaller, point: HookPoint, task: Task
    ) -> None:
        super().__init__()
        self.network, self.caller, self.point, self.task = network, caller, point, task

    def phi(self, batch: Batch) -> Hidden:
        parts, places = [], []
        for rows, length in _groups(batch.mask, self.caller.pads):
            values = self.activations(batch.select(rows, length))
            missing = batch.mask.shape[1] - length
            parts.append(values[:, None] if self.pooled else pad(values, (0, 0, 0, missing)))
            places.append(rows)
        values = _in_order(parts, places)
        return Hidden.unpadded(values) if self.pooled else Hidden(values, batch.mask)

    def activations(self, batch: Batch) -> Tensor:
        try:
            with self.point.attach(self.network, _stop), torch.backends.cudnn.flags(enabled=False):
                self.caller(self.network, batch)
        except _Reached as reached:
            values = reached.args[0]
            # A decoder's final layer scores every token, and the last one's scores count.
            if self.point.pooled and values.ndim == 3:
                return values[torch.arange(len(values)), batch.mask.sum(1) - 1]
            return values
        raise InputError(f"The model never calls its layer '{self.point.module}'; choose another.")

    def forward(self, batch: Batch) -> Tensor:
        return _two_classes_for_one(self.caller(self.network, batch), self.task)
