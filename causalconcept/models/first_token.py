"""Sparing ψ the work on tokens that its output no longer depends on.

An encoder's classifier reads the first token alone, so its last block needs the others only as
keys and values. The rest is five sixths of that block's products.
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
    """Where only a linear layer's first token reaches the logits, let it give 0 for the others.

    `example` needs two texts or more, to tell a layer that has the texts on its second axis.
    """
    for layer in _read_at_first_token(head, example):
        layer.forward = partial(_at_first_token, layer.forward)


@torch.enable_grad()
def _read_at_first_token(head: Head, example: Hidden) -> list[nn.Module]:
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
    # A layer that is called twice may serve two ends.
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
