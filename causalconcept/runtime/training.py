"""The one training loop, for classifiers, black boxes and the VAE."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.runtime.batching import OutOfMemoryRetry, shuffled_batches
from causalconcept.runtime.checkpoints import Checkpoint
from causalconcept.runtime.progress import progress

MAX_GRADIENT_NORM = 1.0
_WARMUP_SHARE = 0.05


def train_network(
    network: nn.Module,
    loss: Callable[[Tensor, int], Tensor],
    lengths: Tensor,
    rate: Callable[[int], float],
    *,
    steps: int,
    batch_size: int,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Adam for a fixed number of steps. The last weights are kept, so nothing is selected.

    `loss` is the mean over a batch's rows, and is also told the step.
    """
    optimizer = torch.optim.Adam(network.parameters(), rate(0), fused=True)
    weights, retry, on_gpu = (
        network.state_dict(),
        OutOfMemoryRetry(),
        next(network.parameters()).is_cuda,
    )
    # Dropout draws from the global generator of the weights' device.
    source: Any = torch.cuda if on_gpu else torch
    done, random = checkpoint.restore(weights, optimizer) if checkpoint else (0, {})
    if source.__name__ in random:
        source.set_rng_state(random[source.__name__])
    batches = shuffled_batches(lengths, batch_size, torch.Generator().manual_seed(seed))

    def gradients(step: int, parts: Sequence[Tensor]) -> None:
        optimizer.zero_grad()
        for part in parts:
            (loss(part, step) * (len(part) / sum(map(len, parts)))).backward()

    network.train()
    for step, rows in progress(islice(enumerate(batches), done, steps), "training", steps - done):
        retry.attempt(rows, partial(gradients, step))
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimizer.param_groups[0]["lr"] = rate(step)
        optimizer.step()
        if checkpoint and checkpoint.due:
            checkpoint.save(step + 1, weights, optimizer, {source.__name__: source.get_rng_state()})
    network.eval().zero_grad()


def learning_rate_schedule(learning_rate: float, steps: int) -> Callable[[int], float]:
    """It rises at the start, and falls to zero over the second half."""
    return lambda step: (
        learning_rate * min(1, (step + 1) / (_WARMUP_SHARE * steps), 2 * (1 - step / steps))
    )
