"""Splitting any network with forward hooks.

φ runs the network up to the hook point. ψ runs it again and patches activations in there. With the
texts' real tokens and all blocks, that is exactly the original model. With dummy tokens or skipped
blocks it is faster, but correct only if nothing bypasses the hook point, so each such route is
checked against the original's logits.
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


class _EarlyExit(Exception):
    """Aborts the forward pass at the hook point, and carries the activations there."""


def _stop(values: Tensor) -> Tensor:
    raise _EarlyExit(values)


class HookedHead(Head):
    """ψ: a copy of the network that shares its weights, with activations patched in by a hook."""

    def __init__(self, lower: "HookedModel", stand_in: Batch | None) -> None:
        """`stand_in` supplies dummy tokens. If it is None, activations must carry their tokens."""
        super().__init__()
        self.adapter, self.task, self.pooled = lower.adapter, lower.task, lower.pooled
        self.batching, self.point = lower.batching, lower.point
        shared = {id(weight): weight for weight in lower.network.parameters()}
        self.network, self.stand_in = copy.deepcopy(lower.network, shared), stand_in
        self.point.attach(self.network, self._patch)
        self._values: Tensor | None = None

    @property
    def blocks(self) -> Any:
        return self.network.get_submodule(self.point.blocks or "")

    def skip_blocks(self) -> None:
        """Make the blocks below the hook point identities, keeping the others' indices."""
        for block in self.blocks[: self.point.below]:
            block.forward = _PassThrough(block.forward)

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

    def _patch(self, original: Tensor) -> Tensor:
        assert self._values is not None
        # Some networks, such as Longformer, add padding of their own.
        if not self.pooled and original.shape[1] > (length := self._values.shape[1]):
            return torch.cat([self._values, original[:, length:]], 1)
        # The next layer may work in place.
        return self._values.clone()


class _PassThrough:
    """An identity in place of a block's `forward`. It runs that once, to copy its output's form."""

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
    """A network split by hooks. `splitting.split_network` makes one.

    Calling it runs the network whole, so it can still be trained.
    """

    pooled = False  # whether φ gives one vector per text instead of one per token
    keeps_tokens = False  # whether ψ runs on the real tokens instead of `stand_in`
    ignored = IgnoredPositions()
    stand_in: Batch
    route = 0  # the index into `_routes` that is in use

    def __init__(
        self, network: nn.Module, adapter: ForwardAdapter, point: HookPoint, task: Task
    ) -> None:
        super().__init__(network, adapter, task)
        self.point = point

    def ignored_positions(self, hidden: Hidden, batch: Batch) -> Tensor:
        return self.ignored.in_batch(hidden, batch)

    def route_logits(self, batch: Batch) -> Tensor:
        return self.head.logits(self.phi(batch))

    def choose_route(self, agrees: Callable[[], bool]) -> bool:
        """Fall back to slower batching and a fuller ψ until `agrees()` holds.

        If no route passes, or memory runs out, the model is left as it was.
        """
        start, batching, head = self.route, self.batching, getattr(self, "head", None)
        agreed = False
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
        """Run the network as far as the hook point, and return the raw activations there."""
        try:
            with self.point.attach(self.network, _stop), without_cudnn():
                self.adapter(self.network, batch)
        except _EarlyExit as reached:
            values = reached.args[0]
            # A decoder's classifier runs on every token, and pools at the last.
            if self.point.pooled and values.ndim == 3:
                return values[torch.arange(len(values)), batch.mask.sum(1) - 1]
            return values
        raise InputError(f"The model never calls its layer '{self.point.module}'; choose another.")


def _routes(model: HookedModel) -> list[tuple[Batching, Callable[[HookedModel], Head]]]:
    """List the combinations of batching and ψ, fastest first. The last is the unchanged model."""
    heads = [_without_lower_blocks, _with_first_block] if model.point.below else []
    heads = [_final_linear] if model.point.pooled else [*heads, _full_head]
    batchings = list(Batching)[0 if model.adapter.pads else 1 :]
    return [(batching, head) for batching in batchings for head in heads]


def _final_linear(model: HookedModel) -> Head:
    final: Any = model.network.get_submodule(model.point.module)
    return LinearHead(final)


def _without_lower_blocks(model: HookedModel) -> Head:
    head = _full_head(model)
    head.skip_blocks()
    # Not in the benchmark, where training through ψ would magnify the rounding differences.
    if model.keeps_tokens:
        with suppress(*FORWARD_ERRORS):
            twice = model.stand_in.select([0, 0], model.stand_in.mask.shape[1])
            keep_to_first_token(head, model.phi(twice))
    return head


def _with_first_block(model: HookedModel) -> Head:
    """Drop the lower blocks but the first, which in T5 computes the position bias for all."""
    head = _full_head(model)
    del head.blocks[1 : model.point.below]
    return head


def _full_head(model: HookedModel) -> HookedHead:
    return HookedHead(model, None if model.keeps_tokens else model.stand_in)
