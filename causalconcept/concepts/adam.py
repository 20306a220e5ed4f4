"""The optimizer of the trained concept methods."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from causalconcept.concepts.contract import Budget
from causalconcept.runtime.batching import shuffled_batches
from causalconcept.runtime.progress import progress

# A moment of at least `_SMALLEST` cannot decay to a subnormal number between two flushes.
_FLUSH_EVERY, _SMALLEST = 128, 1e-30


class Adam(torch.optim.Adam):
    """Fused Adam that flushes vanishing moment estimates to zero.

    The moments of a dead ReLU decay to subnormal numbers, which many CPUs handle several times
    slower. They are far too small to move a weight.

    Args:
        weights: The tensors to optimize.
        lr: The learning rate.
    """

    def __init__(self, weights: Sequence[Tensor], lr: float) -> None:
        super().__init__(weights, lr, fused=not weights[0].is_meta)
        self._steps = 0
        if weights[0].is_cpu:
            self.register_step_post_hook(self._flush)

    def _flush(self, *_: Any) -> None:
        self._steps += 1
        if not self._steps % _FLUSH_EVERY:
            for state in filter(None, self.state.values()):
                for moment in (state["exp_avg"], state["exp_avg_sq"]):
                    moment.masked_fill_(moment.abs() < _SMALLEST, 0)


def minimize(
    loss: Callable[[Tensor], Tensor],
    parameters: list[Tensor],
    data: Tensor,
    budget: Budget,
    generator: torch.Generator,
) -> None:
    """Train `parameters` in place with Adam, on a loss that does not need ψ.

    Args:
        loss: Maps a batch of `data` to a scalar.
        parameters: The tensors to train. They are frozen again afterwards.
        data: The training activations, `[positions, width]`.
        budget: The steps, warm-up included, the learning rate and the batch size in positions.
        generator: Shuffles the batches.
    """
    optimizer = Adam([parameter.requires_grad_() for parameter in parameters], budget.learning_rate)
    batches = shuffled_batches(torch.ones(len(data)), budget.batch_size, generator)
    steps = budget.steps + budget.warmup_steps
    for rows in progress(islice(batches, steps), "training", steps):
        loss(data[rows]).backward()
        optimizer.step()
        optimizer.zero_grad()
    for parameter in parameters:
        parameter.requires_grad_(False)
