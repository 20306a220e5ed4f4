"""What fitting and evaluating cost at one layer of an untrained classifier."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from tempfile import mkdtemp
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from causalconcept.activations import Activations, collect
from causalconcept.attribution.tracing import example, trace
from causalconcept.concepts.causal import CausalConcepts
from causalconcept.concepts.contract import LARGEST_SAMPLE, Budget
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.staged import can_stack, fit_many
from causalconcept.errors import MethodFailedError
from causalconcept.measures.effects import surrogate_probabilities
from causalconcept.models.split import DenseHead, Inputs, PooledHead, SplitModel
from causalconcept.runtime.batching import POSITIONS_PER_BATCH
from workflow.estimating.costs import Cost, Meter, no_cost, widened
from workflow.experiments.runs import Run

_POSITIONS, _LEAST_POSITIONS, _LEAST_ROWS = 16_000, 256, 256
# On a CPU a batch is cut to what ψ does in this time, and its cost is scaled up again.
_HEAD_SECONDS = 0.06


class FirstRows:
    def __init__(self, inputs: Inputs, count: int) -> None:
        self.lengths, self.batch = inputs.lengths[:count], inputs.batch


class LayerTrial:
    """`phi` and `psi` are the cost of one row. `inputs` are of the data set's mean length."""

    def __init__(self, model: SplitModel, inputs: Inputs, meter: Meter, scratch: Path) -> None:
        self.model, self.inputs = model, inputs
        self.exact = replace(meter, precision=meter.precision and "fp32")
        self.is_deep = not isinstance(model.head, PooledHead | DenseHead)
        self.meter = meter if self.is_deep else self.exact
        self._fits: dict[str, Cost] = {}
        self._traces: dict[tuple[int, int], Cost] = {}

        def run_phi(rows: int) -> None:
            self._real = collect(model, FirstRows(inputs, rows), Path(mkdtemp(dir=scratch), "phi"))

        self.phi = meter.per_row(run_phi, len(inputs.lengths), _batch(inputs.lengths))
        self.data = _multiplied(self._real).to(meter.device)
        self.positions = float(self.data.lengths.double().mean())
        self.concepts = CausalConcepts.random(self.data, 10, HIDDEN_UNITS, 0.1, 0)

    @cached_property
    def psi(self) -> Cost:
        def run_psi(rows: int) -> None:
            surrogate_probabilities(self.concepts, self.model.head, self.data.first(rows), [])

        return self.meter.per_row(run_psi, len(self.data), _batch(self.data.lengths))

    def relevance(self, concepts: int, inputs: Inputs | None = None) -> Cost:
        """Of tracing this many concepts back into one input."""
        batch = example(self.model, inputs or self.inputs, 0)
        if (key := (concepts, batch.mask.shape[1])) not in self._traces:
            chosen = list(range(concepts))
            self._traces[key] = self.exact.once(
                lambda: trace(self.model, self.concepts, batch, chosen)
            )
        return self._traces[key]

    def fits(self, runs: list[Run], rows: int) -> Cost:
        """Of runs with one budget and number of concepts, stacked where `fit` stacks them."""
        limits, count = runs[0].budget, runs[0].n_concepts
        steps = limits.steps or max(1, round(limits.epochs * rows / limits.batch_size))
        sizes = (limits.batch_size, limits.learning_rate, limits.warmup_steps)
        budget = Budget(steps, *sizes, engine=limits.engine)
        fits = [(resolve_name(run.class_path)(**run.options), run.seed) for run in runs]
        stack = [fit for fit in fits if can_stack(fit[0], self.model.head, budget)]
        groups = [stack] * bool(stack) + [[(fit[0], 0)] for fit in fits if fit not in stack]
        total = no_cost()
        for group in groups:
            if (key := repr((group, count, budget, rows))) not in self._fits:
                self._fits[key] = self._fit(group, count, budget, rows)
            total += self._fits[key]
        return total

    def _fit(self, group: list[tuple[Any, int]], count: int, budget: Budget, rows: int) -> Cost:
        head, method, size = self.model.head, group[0][0], budget.batch_size
        stacked = can_stack(method, head, budget)
        if self.is_deep and self.meter.device == "cpu":
            size = min(size, max(2, round(_HEAD_SECONDS / self.psi[0])))
        least = max(2, math.ceil(max(_LEAST_POSITIONS, 4 * count) / self.positions))

        def fit(rows: int, **changes: Any) -> None:
            data, brief = self.data.first(rows), replace(budget, **changes)
            with suppress(MethodFailedError):
                if stacked:
                    fit_many(group, data, head, count, brief)
                else:
                    method.fit(data, head, count, brief, 0)

        steps: list[None] = []
        with register_optimizer_step_post_hook(lambda *_: steps.append(None)):
            fit(least, steps=0, warmup_steps=1, batch_size=max(2, least))
        if not (steps or stacked):
            read = getattr(method, "max_positions", LARGEST_SAMPLE // self.data.width)
            rows = min(rows, math.ceil(read / self.positions))
            return self.meter.line(fit, rows, least, len(self.data))
        # Where ψ is deep, few rows keep short what a method does around its steps.
        few, enough = (
            max(least, batch) if self.is_deep else rows for batch in (size, budget.batch_size)
        )
        cost = self.meter.line(
            lambda steps: fit(few, steps=steps, warmup_steps=0, batch_size=size), budget.steps
        )
        cost = widened(cost, budget.batch_size / size)
        if budget.warmup_steps:
            cost += self.exact.line(
                lambda steps: fit(enough, steps=0, warmup_steps=steps), budget.warmup_steps
            )
        return cost


def _batch(lengths: torch.Tensor) -> int:
    return max(1, POSITIONS_PER_BATCH // int(lengths.max()))


def _multiplied(real: Activations) -> Activations:
    """Noisy copies of a few rows stand in for many."""
    copies = math.ceil(max(_POSITIONS / len(real.values), _LEAST_ROWS / len(real)))
    values = real.values.repeat(copies, 1)
    values += real.values.std(0).mean() * torch.randn_like(values) / 2
    starts = (real.starts + len(real.values) * torch.arange(copies)[:, None]).flatten()
    lengths, probabilities = real.lengths.repeat(copies), real.probabilities.repeat(copies, 1)
    return Activations(values, starts, lengths, probabilities)
