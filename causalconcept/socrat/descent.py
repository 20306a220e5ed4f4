"""The training loop of the recurrent networks."""

from collections.abc import Callable
from itertools import islice

import torch
from torch import Tensor, nn

from causalconcept.batching import shuffled_batches
from causalconcept.progress import progress

_WARMUP = 0.05
_MAX_GRADIENT_NORM = 1.0


def descend(
    network: nn.Module,
    loss: Callable[[list[int], float], Tensor],
    lengths: list[int],
    *,
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
) -> None:
    """`loss` gets a batch's rows and the share of the steps that is done."""
    optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    generator = torch.Generator().manual_seed(seed)
    batches = islice(shuffled_batches(torch.tensor(lengths), batch_size, generator), steps)
    network.train()
    for step, rows in enumerate(progress(batches, "training", steps)):
        done = step / steps
        factor = min(1, (step + 1) / (_WARMUP * steps), 2 * (1 - done))
        optimiser.param_groups[0]["lr"] = learning_rate * factor
        loss(rows.tolist(), done).backward()
        nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        optimiser.step()
        optimiser.zero_grad()
    network.eval()
