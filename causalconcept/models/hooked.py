"""Any network as a split model, by hooks.

φ runs it up to the hook point. ψ runs it again and swaps the activations in there. On the texts'
own tokens that is the real model. On stand-in tokens, or with blocks skipped, it is so only if
nothing passes around the hook point. `splitting` checks that.
"""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from causalconcept.errors import InputError
from causalconcept.models.batched import (
    FORWARD_ERRORS,
    BatchedNetwork,
    Batching,
    expand_binary_logit,
    passes,
)
from causalconcept.models.first_token import keep_to_first_token
from causalconcept.models.forward_adapters import ForwardAdapter
from causalconcept.models.hooks import HookPoint, activations_keyword
from causalconcept.models.ignored_positions import IgnoredPositions
from causalconcept.models.precision import without_cudnn
from causalconcept.models.split import (
    Batch,
    Head,
    Hidden,
    HiddenWithTokens,
    LinearHead,
    SplitModel,
    Task,
)


class _Reached(Exception):
    """Stops the network at the hook point, with the activations there."""


def _stop(values: Tensor) -> Tensor:
    raise _Reached(values)


class HookedHead(Head):
    """ψ: the network again, with the same weights. Its blocks can then be skipped or removed."""

    def __init__(self, lower: "HookedModel", stand_in: Batch | None) -> None:
        """Without `stand_in`, the activations must come with their tokens."""
        super().__init__()
        self.adapter, self.task, self.pooled = lower.adapter, lower.task, lower.pooled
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
                return self.adapter(
                    self.network,
                    tokens.select(rows, tokens.mask.shape[1] if self.pooled else length),
                )

        logits, self._values = self.batching.run(hidden.mask, run), None
        return expand_binary_logit(logits, self.task)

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


class HookedModel(BatchedNetwork, SplitModel):
    """φ by a hook. Calling it runs the network whole, so it trains as the network does."""

    pooled = False  # whether φ gives one vector for a text, rather than one for each token
    keeps_tokens = False  # whether ψ runs on the texts' own tokens
    ignored = IgnoredPositions()
    stand_in: Batch
    route = 0  # which of `splitting`'s ways to run it is in use

    def __init__(
        self, network: nn.Module, adapter: ForwardAdapter, point: HookPoint, task: Task
    ) -> None:
        super().__init__(network, adapter, task)
        self.point = point

    def route_logits(self, batch: Batch) -> Tensor:
        return self.head.logits(self.phi(batch))

    def choose_route(self, agrees: Callable[[], bool]) -> bool:
        """Fall back to slower batching and a fuller ψ until `agrees()` holds.

        If no route passes, or memory runs out, the model is left as it was.
        """
        start, batching, head, agreed = (
            self.route,
            self.batching,
            getattr(self, "head", None),
            False,
        )
        try:
            for number, route in list(enumerate(_routes(self)))[start:]:
                if number > start or head is None:
                    self.route, (self.batching, make_head) = number, route
                    self.head = make_head(self)
                if agreed := passes(agrees):
                    break
        finally:
            if not agreed and head is not None:
                self.route, self.batching, self.head = start, batching, head
        return agreed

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
                self.adapter(self.network, batch)
        except _Reached as reached:
            values = reached.args[0]
            # A decoder's final layer scores every token, and the last one's scores count.
            if self.point.pooled and values.ndim == 3:
                return values[torch.arange(len(values)), batch.mask.sum(1) - 1]
            return values
        raise InputError(f"The model never calls its layer '{self.point.module}'; choose another.")


def _routes(model: HookedModel) -> list[tuple[Batching, Callable[[HookedModel], Head]]]:
    """The ways to batch texts and to build ψ, cheapest first. The last is the model as it is."""
    heads = [_without_lower_blocks, _with_first_block] if model.point.below else []
    heads = [_final_linear] if model.point.pooled else [*heads, _whole]
    batchings = list(Batching)[0 if model.adapter.pads else 1 :]
    return [(batching, head) for batching in batchings for head in heads]


def _final_linear(model: HookedModel) -> Head:
    final: Any = model.network.get_submodule(model.point.module)
    return LinearHead(final)


def _without_lower_blocks(model: HookedModel) -> Head:
    head = _whole(model)
    head.skip_blocks()
    # Only for users' models: the benchmark trains through ψ, which would magnify the rounding.
    if model.keeps_tokens:
        with suppress(*FORWARD_ERRORS):
            twice = model.stand_in.select([0, 0], model.stand_in.mask.shape[1])
            keep_to_first_token(head, model.phi(twice))
    return head


def _with_first_block(model: HookedModel) -> Head:
    """T5's first block makes the position bias for all the others."""
    head = _whole(model)
    head.remove_blocks(1)
    return head


def _whole(model: HookedModel) -> HookedHead:
    return HookedHead(model, None if model.keeps_tokens else model.stand_in)
