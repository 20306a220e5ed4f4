"""The optimiser of every trained concept method."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

# In this many steps, a moment of the smallest size that is kept cannot decay into the subnormals.
_CLEAR_EVERY, _SMALLEST = 128, 1e-30


class Adam(torch.optim.Adam):
    """Fused Adam, which sets vanishing moments to 0.

    Those of a dead ReLU decay into subnormal numbers, on which many processors are several times
    slower. They are far too small to move a weight.
    """

    def __init__(self, weights: Sequence[Tensor], rate: float) -> None:
        super().__init__(weights, rate, fused=not weights[0].is_meta)
        self._steps = 0
        if weights[0].is_cpu:
            self.register_step_post_hook(self._clear)

    def _clear(self, *_: Any) -> None:
        self._steps += 1
        if not self._steps % _CLEAR_EVERY:
            for state in filter(None, self.state.values()):
                for moment in (state["exp_avg"], state["exp_avg_sq"]):
                    moment.masked_fill_(moment.abs() < _SMALLEST, 0)
