"""Any network as a split model, by hooks.

φ runs it up to the tap. ψ runs it on stand-in tokens and swaps the activations in at the tap,
which is the real model only if nothing passes around the tap. `split_at` checks that.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from causalconcept.errors import InputError, first_line
from causalconcept.models.callers import ClassifierCaller
from causalconcept.models.copies import own_copy
from causalconcept.models.spared import Spared
from causalconcept.models.split import Batch, Head, Hidden, SplitModel, Targets, Task
from causalconcept.models.taps import Tap


class _Reached(Exception):
    """Stops the network at the tap, with the activations there."""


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


class TappedHead(Head):
    def __init__(self, lower: "TappedModel", stand_in: Tensor, skipped: range) -> None:
        """`stand_in` is one input's tokens. The blocks in `skipped` are left out."""
        super().__init__()
        self.caller, self.task, self.pooled = lower.caller, lower.task, lower.pooled
        self.network, self.stand_in = own_copy(lower.network), stand_in
        lower.tap.attach(self.network, self._swap)
        self._values: Tensor | None = None
        if skipped and lower.tap.blocks:
            blocks: Any = self.network.get_submodule(lower.tap.blocks)
            del blocks[skipped.start : skipped.stop]

    def logits(self, hidden: Hidden) -> Tensor:
        parts, places = [], []
        for rows, length in _groups(hidden.mask, self.caller.pads):
            values, mask = hidden.values[rows, :length], hidden.mask[rows, :length]
            tokens = self.stand_in[len(self.stand_in) // 2].expand(len(rows), length, -1)
            if self.pooled:
                values, tokens = values[:, 0], self.stand_in.expand(len(rows), -1, -1)
                mask = mask.expand(-1, len(self.stand_in))
            self._values = values
            # cuDNN's recurrent layers have no backward pass in evaluation mode.
            with torch.backends.cudnn.flags(enabled=False):
                parts.append(self.caller(self.network, Batch(tokens, mask)))
            places.append(rows)
        self._values = None
        return _two_classes_for_one(_in_order(parts, places), self.task)

    def _swap(self, _: Tensor) -> Tensor:
        assert self._values is not None
        # The next layer may work in place.
        return self._values.clone()


class TappedModel(SplitModel):
    pooled = False  # whether the tap has one vector for a text, rather than one for each token
    spared = Spared()

    def __init__(self, network: nn.Module, caller: ClassifierCaller, tap: Tap, task: Task) -> None:
        super().__init__()
        self.network, self.caller, self.tap, self.task = network, caller, tap, task

    def phi(self, batch: Batch) -> Hidden:
        parts, places = [], []
        for rows, length in _groups(batch.mask, self.caller.pads):
            values = self.tapped(Batch(batch.inputs[rows, :length], batch.mask[rows, :length]))
            missing = batch.mask.shape[1] - length
            parts.append(values[:, None] if self.pooled else pad(values, (0, 0, 0, missing)))
            places.append(rows)
        values = _in_order(parts, places)
        return Hidden.unpadded(values) if self.pooled else Hidden(values, batch.mask)

    def tapped(self, batch: Batch) -> Tensor:
        try:
            with self.tap.attach(self.network, _stop), torch.backends.cudnn.flags(enabled=False):
                self.caller(self.network, batch)
        except _Reached as reached:
            return reached.args[0]
        raise InputError(f"The model never calls its layer '{self.tap.module}'; choose another.")

    def unsplit(self, example: Batch) -> Tensor:
        return _two_classes_for_one(self.caller(self.network, example), self.task)

    @torch.enable_grad()
    def relevance(self, example: Batch, targets: Targets) -> Tensor:
        """At a pooled layer, gradient × input at the word embeddings."""
        if not self.pooled:
            return targets.score(self.phi(example).values[0]).T
        embedded: list[Tensor] = []

        def watch(values: Tensor) -> Tensor:
            embedded.append(values.detach().requires_grad_())
            return embedded[-1].clone()

        with Tap(_embedding(self.network)).attach(self.network, watch):
            along = targets.directions @ self.phi(example).values[0, 0]
        gradients = (torch.autograd.grad(one, embedded[0], retain_graph=True)[0] for one in along)
        return torch.stack([(one * embedded[0].detach()).sum(-1).flatten() for one in gradients])


def _embedding(network: nn.Module) -> str:
    """The largest table is the vocabulary's."""
    tables = {
        name: module.num_embeddings
        for name, module in network.named_modules()
        if isinstance(module, nn.Embedding)
    }
    if not tables:
        raise InputError(
            "The model has no nn.Embedding to trace words to; choose a layer with a vector for "
            "each token."
        )
    return max(tables, key=tables.__getitem__)


@torch.no_grad()
def split_at(
    network: nn.Module, caller: ClassifierCaller, tap: Tap, task: Task, probe: Batch
) -> TappedModel:
    """Takes the cheapest ψ that gives the whole network's logits on `probe`."""
    model = TappedModel(network, caller, tap, task)
    alone = [
        Batch(tokens[mask][None], mask[mask][None]) for tokens, mask in zip(*probe, strict=True)
    ]
    try:
        wanted = torch.cat([model.unsplit(example) for example in alone])
    except InputError:
        raise
    except (RuntimeError, TypeError, ValueError, IndexError, KeyError, AttributeError) as error:
        raise InputError(
            f"The model fails on its tokenizer's output ({first_line(error)}); it must map token "
            "ids [texts, tokens] to logits [texts, classes]."
        ) from error
    model.pooled = _is_pooled(model.tapped(alone[0]), alone[0], tap)
    hidden = model.phi(probe)
    # T5's first block makes the position bias for all the others.
    for skipped in (range(tap.below), range(1, tap.below), range(0)):
        model.head = TappedHead(model, alone[-1].inputs[0], skipped)
        with suppress(RuntimeError, TypeError, ValueError, IndexError):
            gap = (model.head.logits(hidden) - wanted).abs().max()
            if gap <= 1e-3 * wanted.std(0).max() + 1e-4 * wanted.abs().max():
                return model
    raise InputError(
        f"The model's output depends on more than the layer '{tap.module}'; choose a layer that "
        "everything passes through once."
    )


def _is_pooled(values: object, example: Batch, tap: Tap) -> bool:
    shape = tuple(values.shape) if isinstance(values, Tensor) else ()
    if shape[:-1] not in ((1,), example.mask.shape):
        raise InputError(
            f"The layer '{tap.module}' gives neither [texts, tokens, width] nor [texts, width]; "
            "choose one that does."
        )
    return len(shape) == 2
