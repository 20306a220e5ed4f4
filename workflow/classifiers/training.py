"""One training loop for every classifier."""

from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor

from causalconcept.batching import shuffled_batches, sorted_batches
from causalconcept.models.split import Inputs, SplitModel
from causalconcept.progress import progress

MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Schedule:
    """Adam for `steps`, or else for `epochs`.

    The rate is multiplied by `epoch_decay` after each epoch. Without one, it rises over the
    first `warmup` share of the steps and then falls linearly to zero.
    """

    batch_size: int
    learning_rate: float
    epochs: float = 1
    steps: int | None = None
    warmup: float = 0.1
    epoch_decay: float | None = None

    def total_steps(self, rows: int) -> int:
        return self.steps or max(1, round(self.epochs * self._epoch_steps(rows)))

    def rate_factor(self, step: int, rows: int) -> float:
        if self.epoch_decay is not None:
            return self.epoch_decay ** (step // self._epoch_steps(rows))
        total = self.total_steps(rows)
        rising = int(self.warmup * total)
        return (step + 1) / rising if step < rising else (total - step) / max(1, total - rising)

    def _epoch_steps(self, rows: int) -> int:
        return max(1, rows // self.batch_size)


def train(model: SplitModel, inputs: Inputs, labels: Tensor, schedule: Schedule, seed: int) -> None:
    """Train for a fixed number of steps and keep the last weights, so nothing is selected."""
    hardware, steps = model.hardware, schedule.total_steps(len(labels))
    optimiser = torch.optim.Adam(model.parameters(), schedule.learning_rate, fused=True)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: schedule.rate_factor(step, len(labels))
    )
    generator = torch.Generator().manual_seed(seed)
    batches = shuffled_batches(inputs.lengths, schedule.batch_size, generator)
    model.train()
    for rows in progress(islice(batches, steps), "training", steps):
        with hardware.autocast():
            logits = model(inputs.batch(rows).to(hardware.device))
        model.head.task.cross_entropy(logits.float(), labels[rows].to(hardware.device)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        rates.step()
        optimiser.zero_grad()
    model.eval()


@torch.no_grad()
def probabilities(model: SplitModel, inputs: Inputs) -> Tensor:
    batches = sorted_batches(inputs.lengths)
    with model.hardware.autocast():
        logits = [model(inputs.batch(rows).to(model.hardware.device)) for rows in batches]
    in_order = torch.cat(logits).float().cpu()[torch.cat(batches).argsort()]
    return model.head.task.probabilities(in_order)


def accuracy(model: SplitModel, inputs: Inputs, labels: Tensor) -> float:
    return model.head.task.accuracy(probabilities(model, inputs), labels)
