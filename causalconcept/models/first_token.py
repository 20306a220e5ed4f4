"""Speeding up ψ by skipping the tokens that the logits no longer depend on.

An encoder's classifier reads only the first token, so its last block needs the other tokens only as
keys and values. That saves five sixths of the block's matrix products.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from causalconcept.models.split import Head, Hidden


def keep_to_first_token(head: Head, example: Hidden) -> None:
    """Patch each linear layer that matters only at the first token to output 0 at the others.

    `example` needs at least two texts, to rule out layers that are not batch-first.
    """
    for layer in _read_at_first_token(head, example):
        layer.forward = partial(_at_first_token, layer.forward)


@torch.enable_grad()
def _read_at_first_token(head: Head, example: Hidden) -> list[nn.Module]:
    """Find the linear layers whose output has a gradient only at the first token."""
    outputs: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def record(layer: nn.Module, _: object, output: Tensor) -> Tensor:
        outputs[layer].append(output)
        # The next layer may work in place.
        return output.clone()

    with ExitStack() as hooks:
        for layer in head.modules():
            if type(layer) is nn.Linear:
                hooks.enter_context(layer.register_forward_hook(record))
        logits = head.logits(example.with_values(example.values.detach().requires_grad_()))
    # A layer that is called twice may be needed in full by one of the calls.
    once = {
        layer: output
        for layer, (output, *more) in outputs.items()
        if not more and output.shape[:-1] == example.mask.shape and output.requires_grad
    }
    if not (once and logits.requires_grad):
        return []
    gradients = torch.autograd.grad(logits[:, 0].sum(), [*once.values()], materialize_grads=True)
    return [
        layer
        for layer, gradient in zip(once, gradients, strict=True)
        if gradient[:, 0].any() and not gradient[:, 1:].any()
    ]


def _at_first_token(forward: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
    return pad(forward(values[:, :1]), (0, 0, 0, values.shape[1] - 1))
