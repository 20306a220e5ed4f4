"""Any network as a split model, by hooks.

φ runs it up to the hook point. ψ runs it again and swaps the activations in there. On the texts'
own tokens that is the real model. On stand-in tokens, or with blocks skipped, it is so only if
nothing passes around the hook point. `splitting` checks that.
"""

import copy
from collections.abc import Callable
from enum import Enum
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from causalconcept.errors import InputError, is_out_of_memory
from causalconcept.models.callers import ClassifierCaller
from causalconcept.models.hooks import HookPoint, activations_keyword
from causalconcept.models.ignored import IgnoredPositions
from causalconcept.models.precision import without_cudnn
from causalconcept.models.split import Batch, Head, Hidden, HiddenWithTokens, SplitModel, Task


class Batching(Enum):
    """Which texts may go through the network together, fastest first."""

    PADDED = "padded"
    SAME_LENGTH = "same length"
    ALONE = "alone"

    def run(self, mask: Tensor, work: Callable[[Tensor, int], Tensor]) -> Tensor:
        """Join `work(rows, length)` over the groups of a batch's rows, in the batch's order."""
        rows = torch.arange(len(mask), device=mask.device)
        try:
            if self is Batching.PADDED:
                return work(rows, mask.shape[1])
            lengths = mask.sum(1)
            if self is Batching.ALONE:
                sizes = zip(rows.split(1), lengths.tolist(), strict=True)
                return torch.cat([work(row, size) for row, size in sizes])
            parts = [work(rows[lengths == size], size) for size in lengths.unique().tolist()]
            return torch.cat(parts)[lengths.argsort(stable=True).argsort()]
        except (RuntimeError, ValueError) as error:
            if self is Batching.ALONE or len(mask) == 1 or is_out_of_memory(error):
                raise
        # A network may refuse texts together that it takes alone: BART, if one has a typed </s>.
        return Batching.ALONE.run(mask, work)


class _Reached(Exception):
    """Stops the network at the hook point, with the activations there."""


def _stop(values: Tensor) -> Tensor:
    raise _Reached(values)


def two_classes_for_one(logits: Tensor, task: Task) -> Tensor:
    return pad(logits, (1, 0)) if logits.shape[1] == 1 and task is Task.SINGLE_LABEL else logits


class HookedHead(Head):
    """ψ: the network again, with the same weights. Its blocks can then be skipped or removed."""

    def __init__(self, lower: "HookedModel", stand_in: Batch | None) -> None:
        """Without `stand_in`, the activations must come with their tokens."""
        super().__init__()
        self.caller, self.task, self.pooled = lower.caller, lower.task, lower.pooled
        self.batching, self.point = lower.batching, lower.point
        shared = {id(weight): weight for weight in lower.network.parameters()}
        self.network, self.stand_in = copy.deepcopy(lower.network, shared), stand_in
        self.point.attach(self.network, self._swap)
        self._values: Tensor | None = None

    def skip_blocks(self) -> None:
        """Let the blocks below the hook point hand on their input, each still in its place."""
        for block in self._blocks()[: self.point.below]:
            block.forward = _HandOn(block.forward)

    def remove_blocks(self, start: int) -> None:
        del self._blocks()[start : self.point.below]

    def _blocks(self) -> Any:
        return self.network.get_submodule(self.point.blocks or "")

    def logits(self, hidden: Hidden) -> Tensor:
        tokens = self._tokens(hidden)

        def run(rows: Tensor, length: int) -> Tensor:
            values = hidden.values[rows, :length]
            self._values = values[:, 0] if self.pooled else values
            with without_cudnn():
                return self.caller(
                    self.network,
                    tokens.select(rows, tokens.mask.shape[1] if self.pooled else length),
                )

        logits, self._values = self.batching.run(hidden.mask, run), None
        return two_classes_for_one(logits, self.task)

    def _tokens(self, hidden: Hidden) -> Batch:
        mask = hidden.mask
        if self.stand_in is None:
            assert isinstance(hidden, HiddenWithTokens), "change activations by Hidden.with_values"
            return hidden.tokens
        self.stand_in = self.stand_in.to(mask.device)
        if self.pooled:
            return self.stand_in.map(lambda part: part.expand(len(mask), -1))
        middle = self.stand_in.map(lambda part: part[0, part.shape[1] // 2].expand_as(mask))
        return middle._replace(mask=mask)

    def _swap(self, own: Tensor) -> Tensor:
        assert self._values is not None
        # A network may pad the texts further by itself.
        if not self.pooled and own.shape[1] > (length := self._values.shape[1]):
            return torch.cat([self._values, own[:, length:]], 1)
        # The next layer may work in place.
        return self._values.clone()


class _HandOn:
    """Stands for a block's `forward`. The first call runs it, to see the form of its output."""

    def __init__(self, forward: Callable[..., Any]) -> None:
        self.forward: Callable[..., Any] | None = forward
        self.others: list[None] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.forward is not None:
            output, self.forward = self.forward(*args, **kwargs), None
            self.others = None if isinstance(output, Tensor) else [None] * (len(output) - 1)
        values = args[0] if args else kwargs[activations_keyword(kwargs)]
        return values if self.others is None else (values, *self.others)


class HookedModel(SplitModel):
    """φ by a hook. Calling it runs the network whole, so it trains as the network does."""

    pooled = False  # whether φ gives one vector for a text, rather than one for each token
    keeps_tokens = False  # whether ψ runs on the texts' own tokens
    ignored = IgnoredPositions()
    stand_in: Batch
    route = 0  # which of `splitting`'s ways to run it is in use

    def __init__(
        self, network: nn.Module, caller: ClassifierCaller, point: HookPoint, task: Task
    ) -> None:
        super().__init__()
        self.network, self.caller, self.point, self.task = network, caller, point, task
        self.batching = Batching.PADDED if caller.pads else Batching.SAME_LENGTH

    def phi(self, batch: Batch) -> Hidden:
        def run(rows: Tensor, length: int) -> Tensor:
            values = self.activations(batch.select(rows, length))
            if self.pooled:
                return values[:, None]
            return pad(values[:, :length], (0, 0, 0, batch.mask.shape[1] - length))

        values = self.batching.run(batch.mask, run)
        if self.pooled:
            return Hidden.unpadded(values)
        return (
            HiddenWithTokens.of(values, batch) if self.keeps_tokens else Hidden(values, batch.mask)
        )

    def activations(self, batch: Batch) -> Tensor:
        try:
            with self.point.attach(self.network, _stop), without_cudnn():
                self.caller(self.network, batch)
        except _Reached as reached:
            values = reached.args[0]
            # A decoder's final layer scores every token, and the last one's scores count.
            if self.point.pooled and values.ndim == 3:
                return values[torch.arange(len(values)), batch.mask.sum(1) - 1]
            return values
        raise InputError(f"The model never calls its layer '{self.point.module}'; choose another.")

    def forward(self, batch: Batch) -> Tensor:
        def run(rows: Tensor, length: int) -> Tensor:
            return self.caller(self.network, batch.select(rows, length))

        return two_classes_for_one(self.batching.run(batch.mask, run), self.task)
