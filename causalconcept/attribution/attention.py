"""The attention-gradient rule of Chefer, Gur and Wolf (ICCV 2021), for any transformer."""

from collections.abc import Sequence

import torch
from torch import Tensor


def map_gradients(outputs: Tensor, maps: Sequence[Tensor]) -> list[Tensor]:
    """Differentiate each of several scalar outputs with respect to some tensors.

    Args:
        outputs: `[outputs]`.
        maps: Tensors `[1, ...]` of one example, such as attention maps.

    Returns:
        For each of `maps`, the gradients `[outputs, ...]`.
    """
    by_output = [torch.autograd.grad(output, maps, retain_graph=True) for output in outputs]
    return [torch.cat(gradients) for gradients in zip(*by_output, strict=True)]


def positive_mean(gradient: Tensor, weight: Tensor) -> Tensor:
    """Return Ā: the positive part of gradient × weight, averaged over heads."""
    return (gradient * weight.detach()).clamp(min=0).mean(1)


def weighted_attention(outputs: Tensor, maps: Sequence[Tensor]) -> list[Tensor]:
    """Return each layer's gradient-weighted attention Ā, `[outputs, queries, keys]`."""
    return list(map(positive_mean, map_gradients(outputs, maps), maps))


def rollout(layers: Sequence[Tensor]) -> Tensor:
    """Attention rollout, (I + Ā_last) ⋯ (I + Ā_first) − I, from inputs (columns) to outputs (rows).

    The identity is never added explicitly, as tiny maps would be lost to rounding beside it.
    """
    total = torch.zeros_like(layers[0])
    for layer in layers:
        total = total + layer + layer @ total
    return total


def encoder_decoder_relevance(encoder: Sequence[Tensor], cross: Sequence[Tensor]) -> Tensor:
    """Return the input tokens' relevance to the first output token, `[outputs, tokens]`.

    With one decoder position, the decoder's self-attention mixes nothing and is left out.
    """
    mixed = rollout(encoder)
    normalized = mixed / mixed.sum(-1, keepdim=True).clamp(min=torch.finfo(mixed.dtype).tiny)
    attended = torch.stack(list(cross)).sum(0)
    return (attended + attended @ normalized)[:, 0]
