"""The attention-gradient rule of Chefer, Gur and Wolf (ICCV 2021), for any transformer."""

from collections.abc import Sequence

import torch
from torch import Tensor


def map_gradients(outputs: Tensor, maps: Sequence[Tensor]) -> list[Tensor]:
    """For each map `[1, heads, queries, keys]`, its gradients `[outputs, heads, queries, keys]`."""
    by_output = [torch.autograd.grad(output, maps, retain_graph=True) for output in outputs]
    return [torch.cat(gradients) for gradients in zip(*by_output, strict=True)]


def positive_mean(gradient: Tensor, weight: Tensor) -> Tensor:
    """Ā: the positive part of gradient × weight, averaged over heads."""
    return (gradient * weight.detach()).clamp(min=0).mean(1)


def weighted_attention(outputs: Tensor, maps: Sequence[Tensor]) -> list[Tensor]:
    """Ā of each layer, `[outputs, queries, keys]`, with the attention itself as the weight."""
    return list(map(positive_mean, map_gradients(outputs, maps), maps))


def rollout(layers: Sequence[Tensor]) -> Tensor:
    """(I + Ā_last) ⋯ (I + Ā_first) − I: what each token (column) gave to each output (row).

    I is never added, because the maps can be small enough to vanish beside it.
    """
    total = torch.zeros_like(layers[0])
    for layer in layers:
        total = total + layer + layer @ total
    return total


def encoder_decoder_relevance(encoder: Sequence[Tensor], cross: Sequence[Tensor]) -> Tensor:
    """Relevance of the input tokens for the first output token, `[outputs, tokens]`.

    With one decoder position, the decoder's self-attention mixes nothing and is left out.
    """
    mixed = rollout(encoder)
    shares = mixed / mixed.sum(-1, keepdim=True).clamp(min=torch.finfo(mixed.dtype).tiny)
    read = torch.stack(list(cross)).sum(0)
    return (read + read @ shares)[:, 0]
