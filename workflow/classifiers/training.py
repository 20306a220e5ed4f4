"""Training a classifier, and running it."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from causalconcept.models.split import Inputs, SplitModel
from causalconcept.runtime.batching import each_batch, sorted_batches
from causalconcept.runtime.checkpoints import Checkpoint
from causalconcept.runtime.training import train_network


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


def train(
    model: SplitModel,
    inputs: Inputs,
    labels: Tensor,
    schedule: Schedule,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> None:
    def loss(rows: Tensor, _: int) -> Tensor:
        logits = _logits(model, inputs, rows)
        return model.head.task.cross_entropy(logits, labels[rows].to(logits.device))

    train_network(
        model,
        loss,
        inputs.lengths,
        lambda step: schedule.learning_rate * schedule.rate_factor(step, len(labels)),
        steps=schedule.total_steps(len(labels)),
        batch_size=schedule.batch_size,
        seed=seed,
        checkpoint=checkpoint,
    )


def _logits(model: SplitModel, inputs: Inputs, rows: Tensor) -> Tensor:
    with model.hardware.autocast():
        return model(inputs.batch(rows).to(model.hardware.device)).float()


@torch.no_grad()
def probabilities(model: SplitModel, inputs: Inputs) -> Tensor:
    batches = sorted_batches(inputs.lengths)
    logits = [found for _, found in each_batch(batches, partial(_logits, model, inputs))]
    return model.head.task.probabilities(torch.cat(logits).cpu()[torch.cat(batches).argsort()])


def accuracy(model: SplitModel, inputs: Inputs, labels: Tensor) -> float:
    return model.head.task.accuracy(probabilities(model, inputs), labels)
