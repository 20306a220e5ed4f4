"""The first token of a decoder, whose activation is often tens of times as long as any other.

Left alone, it would be nearly all of the variance. So φ scales it down and ψ scales it back.
"""

from dataclasses import dataclass
from math import inf, log2

import torch
from torch import Tensor

from causalconcept.models.split import Hidden

_LEAST_RATIO = 4


@dataclass(frozen=True)
class Sink:
    scale: float = 1  # a power of 2, so that scaling loses nothing
    length: float = inf  # an activation longer than this is the sink's

    def scales(self, values: Tensor) -> Tensor:
        """For where the first token's place is not known, as in generation or with left padding."""
        return torch.where(values.norm(dim=-1, keepdim=True) > self.length, self.scale, 1).to(
            values
        )


def find_sink(hidden: Hidden) -> Sink:
    lengths = hidden.values.norm(dim=-1)
    if lengths.shape[1] == 1:
        return Sink()
    first, others = float(lengths[:, 0].min()), float(lengths[:, 1:][hidden.mask[:, 1:]].median())
    if not first > _LEAST_RATIO * others > 0:
        return Sink()
    return Sink(2 ** round(log2(first / others)), (first * others) ** 0.5)


def scale_first(values: Tensor, scale: float) -> Tensor:
    return values if scale == 1 else torch.cat([values[:, :1] * scale, values[:, 1:]], 1)
