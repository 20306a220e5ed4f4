"""The training loop shared by classifiers, SOCRAT's black boxes and its VAE."""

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
_WARMUP_FRACTION = 0.05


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
    """Train a network in place with Adam for a fixed number of steps, without early stopping.

    Args:
        network: The network. It is left in evaluation mode.
        loss: Maps a batch's row indices and the step to the batch's mean loss.
        lengths: The length of each training row, for bucketing.
        rate: Maps the step to the learning rate.
        steps: The number of optimizer steps.
        batch_size: Rows per step.
        seed: Seeds the batch order.
        checkpoint: Where to save and resume the training state, or None.
    """
    optimizer = torch.optim.Adam(network.parameters(), rate(0), fused=True)
    weights, retry = network.state_dict(), OutOfMemoryRetry()
    # Dropout draws from the global generator of the weights' device.
    rng_module: Any = torch.cuda if next(network.parameters()).is_cuda else torch
    done, rng_states = checkpoint.restore(weights, optimizer) if checkpoint else (0, {})
    if rng_module.__name__ in rng_states:
        rng_module.set_rng_state(rng_states[rng_module.__name__])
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
            checkpoint.save(
                step + 1, weights, optimizer, {rng_module.__name__: rng_module.get_rng_state()}
            )
    network.eval().zero_grad()


def learning_rate_schedule(learning_rate: float, steps: int) -> Callable[[int], float]:
    """Return a schedule with linear warm-up, and linear decay to 0 over the second half.

    Args:
        learning_rate: The peak rate.
        steps: The total number of steps.
    """
    return lambda step: (
        learning_rate * min(1, (step + 1) / (_WARMUP_FRACTION * steps), 2 * (1 - step / steps))
    )
