"""Any network as a split model, by hooks.

φ runs it up to the hook point. ψ runs it on stand-in tokens and swaps the activations in at the
hook point, which is the real model only if nothing passes around it. `splitting` checks that.
"""

import copy
from collections.abc import Callable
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


def _by_length(mask: Tensor, pads: bool, work: Callable[[Tensor, int], Tensor]) -> Tensor:
    """Run `work(rows, length)` on all rows at once, or on those of each length if not `pads`."""
    if pads:
        return work(torch.arange(len(mask), device=mask.device), mask.shape[1])
    lengths = mask.sum(1)
    parts = [work((lengths == size).nonzero()[:, 0], size) for size in lengths.unique().tolist()]
    return torch.cat(parts)[lengths.argsort(stable=True).argsort()]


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
        def run(rows: Tensor, length: int) -> Tensor:
            values = hidden.values[rows, :length]
            self._values = values[:, 0] if self.pooled else values
            # cuDNN's recurrent layers have no backward pass in evaluation mode.
            with torch.backends.cudnn.flags(enabled=False):
                return self.caller(self.network, self._tokens(hidden.mask[rows, :length]))

        self.stand_in = self.stand_in.to(hidden.values.device)
        logits, self._values = _by_length(hidden.mask, self.caller.pads, run), None
        return _two_classes_for_one(logits, self.task)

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
        def run(rows: Tensor, length: int) -> Tensor:
            values = self.activations(batch.select(rows, length))
            missing = batch.mask.shape[1] - length
            return values[:, None] if self.pooled else pad(values, (0, 0, 0, missing))

        values = _by_length(batch.mask, self.caller.pads, run)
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
