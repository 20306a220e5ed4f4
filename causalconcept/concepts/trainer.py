"""The plain engine: the training loop of one bottleneck."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.adam import Adam
from causalconcept.concepts.bottleneck import SAMPLE_POSITIONS, Objective
from causalconcept.concepts.contract import Budget
from causalconcept.models.split import Head
from causalconcept.runtime.batching import OutOfMemoryRetry, shuffled_batches
from causalconcept.runtime.progress import progress


class Trainer:
    """Trains `concepts.parameters` in place, stage by stage, with one Adam throughout.

    Args:
        concepts: What the objective's `loss` takes, with a list of `parameters`.
        train: The training activations.
        head: ψ.
        budget: The batch size, learning rate, warm-up steps and checkpoint.
        seed: Seeds the batches and ablations.
        max_gradient_norm: The limit for gradient clipping, or None.
    """

    def __init__(
        self,
        concepts: Any,
        train: Activations,
        head: Head,
        budget: Budget,
        seed: int,
        max_gradient_norm: float | None = None,
    ) -> None:
        self.concepts, self.train, self.budget = concepts, train, budget
        self.head = head.for_fitting(train.sample(SAMPLE_POSITIONS, seed))
        self.generator = torch.Generator().manual_seed(seed)
        self.batches = shuffled_batches(train.lengths, budget.batch_size, self.generator)
        self.trained: list[Tensor] = concepts.parameters
        self.optimizer = Adam(self.trained, budget.learning_rate)
        self.max_gradient_norm = max_gradient_norm
        self.retry = OutOfMemoryRetry()
        self._weights = {str(index): weight for index, weight in enumerate(self.trained)}
        self._steps_per_epoch = max(1, len(train) // budget.batch_size)
        self._planned = self._done = 0
        self._epoch_rng_state = self.generator.get_state()
        self._resume()

    def freeze(self, parameters: list[Tensor]) -> None:
        """Stop training `parameters` in all later stages."""
        self.trained = [
            weight for weight in self.trained if all(weight is not frozen for frozen in parameters)
        ]

    def warm_up(self, objective: Objective) -> None:
        """Take the budget's warm-up steps, with the terms of `objective` that do not run ψ."""
        self.run("warm-up", replace(objective, prediction=0, causality=0), self.budget.warmup_steps)

    def run(self, label: str, objective: Objective, steps: int) -> None:
        """Train for one stage, skipping the steps that a checkpoint already covers.

        Args:
            label: The name of the progress bar.
            objective: The loss.
            steps: The number of steps.
        """
        self._planned += steps
        for parameter in self.trained:
            parameter.requires_grad_()
        for _ in progress(range(self._planned - self._done), label):
            self._step(objective)
        for parameter in self.trained:
            parameter.requires_grad_(False)

    def _step(self, objective: Objective) -> None:
        if not self._done % self._steps_per_epoch:
            self._epoch_rng_state = self.generator.get_state()
        rows = next(self.batches)
        self.retry.attempt(rows, partial(self._gradients, objective))
        if self.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self.trained, self.max_gradient_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self._done += 1
        if (checkpoint := self.budget.checkpoint) and checkpoint.due:
            rng_states = {"before_pass": self._epoch_rng_state, "now": self.generator.get_state()}
            checkpoint.save(self._done, self._weights, self.optimizer, rng_states)

    def _resume(self) -> None:
        """Resume from the checkpoint, if there is one.

        One generator both shuffles and samples ablations, so its state at the start of the epoch
        replays the batch order, and its latest state is restored after that.
        """
        if self.budget.checkpoint:
            self._done, rng_states = self.budget.checkpoint.restore(self._weights, self.optimizer)
        if self._done:
            self.generator.set_state(rng_states["before_pass"])
            self._epoch_rng_state = rng_states["before_pass"]
            for _ in range(self._done % self._steps_per_epoch):
                next(self.batches)
            self.generator.set_state(rng_states["now"])

    def _gradients(self, objective: Objective, parts: Sequence[Tensor]) -> None:
        """Accumulate gradients over micro-batches. Eq. 4 finds its neighbours within each one."""
        for parameter in self.trained:
            parameter.grad = None
        for rows in parts:
            target = self.train.probabilities[rows.to(self.train.device, non_blocking=True)]
            hidden = self.train.batch(rows)
            loss = objective.loss(self.concepts, self.head, hidden, target, self.generator)
            if len(parts) > 1:
                loss = loss * (len(rows) / sum(map(len, parts)))
            loss.backward(inputs=self.trained)
