"""Skipping a decoder's dead ReLUs, which are two fifths of its units and have no gradient.

Units that did not fire in one span of steps are left out of the next, but are still watched. If
one of them would have fired, the span is repeated with it. So only the rounding changes.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

# The number of live units is rounded up to a multiple of this, so that fits can share a stack.
_MULTIPLE = 32
# At least this many silent units stay in, those nearest to firing, so that repeats are rare.
_SPARE = 8
# The axis of the hidden units in each tensor of `stacked_form`.
_AXES = (None, 1, 1, 0, None)


def has_fired(peaks: Tensor) -> Tensor:
    """Mark the units whose largest pre-activation is positive, or NaN."""
    return ~(peaks <= 0)


class UnitSplit:
    """One fit's live and dead units.

    Args:
        count: The number of hidden units.
        peaks: Each unit's largest pre-activation in the span before, or None to keep all.
    """

    def __init__(self, count: int, peaks: Tensor | None) -> None:
        order, live = torch.arange(count), count
        if peaks is not None:
            order = peaks.argsort(descending=True, stable=True)
            live = _MULTIPLE * math.ceil((int(has_fired(peaks).sum()) + _SPARE) / _MULTIPLE)
        self.live, self.dead = order[:live].sort().values, order[live:]

    def narrow(self, place: int, whole: Tensor) -> Tensor:
        """Take the live units of the tensor at this `place` in `stacked_form`."""
        axis = _AXES[place]
        return whole if axis is None or not len(self.dead) else whole.index_select(axis, self.live)

    def widen(self, place: int, narrowed: Tensor, whole: Tensor) -> Tensor:
        """Invert `narrow`, with the dead units from `whole`."""
        axis = _AXES[place]
        if axis is None or not len(self.dead):
            return narrowed
        return whole.index_copy(axis, self.live, narrowed)


class UnitWatch:
    """Tracks the largest pre-activation of every unit in a stack of fits.

    Args:
        splits: Each fit's units. All have the same number of live ones.
        layers: Each fit's whole hidden layer, as a weight `[concepts, units]` and a bias.
    """

    def __init__(
        self, splits: Sequence[UnitSplit], layers: Sequence[tuple[Tensor, Tensor]]
    ) -> None:
        pairs = list(zip(splits, layers, strict=True))
        self._order = torch.stack([torch.cat([each.live, each.dead]) for each in splits]).argsort()
        self._weight = torch.stack([weight[:, split.dead] for split, (weight, _) in pairs])
        self._bias = torch.stack([bias[split.dead] for split, (_, bias) in pairs])
        self._live = self._bias.new_full((len(splits), len(splits[0].live)), -torch.inf)
        self._dead = torch.full_like(self._bias, -torch.inf)

    def see(self, scores: Tensor, live: Tensor) -> None:
        """Note a batch of concept scores, and the live units' pre-activations for it."""
        self._live = self._live.maximum(live.amax(1))
        self._dead = self._dead.maximum(torch.bmm(scores, self._weight).amax(1))

    def peaks(self) -> Tensor:
        """Return the largest pre-activations so far, `[fits, units]`."""
        return torch.cat([self._live, self._dead + self._bias], 1).gather(1, self._order)
