"""The stacked engine: many fits trained as one batched model, each on its own batches."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import chain, islice

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.adam import Adam
from causalconcept.concepts.bottleneck import SAMPLE_POSITIONS, Bottleneck, TrainingStage
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.stacked_gradients import Examples, StackedGradients, from_stacked_form
from causalconcept.models.split import Head
from causalconcept.runtime.batching import shuffled_batches
from causalconcept.runtime.progress import progress

# The most fits in a stack. On a CPU, more would not fit in the cache.
LARGEST_STACK = {"cpu": 4, "cuda": 32}


@dataclass(frozen=True)
class FitSpec:
    """One fit to train. Fits of one `family` differ only in their seed and their causal loss."""

    family: Hashable
    seed: int
    start: Bottleneck
    stages: list[TrainingStage]


@dataclass(frozen=True, eq=False)
class _State:
    """A fit's training state between stages. Fits with the same history so far share one."""

    concepts: Bottleneck
    head: Head
    generator_state: Tensor
    rest_of_epoch: Sequence[Tensor] = ()
    moments: Sequence[dict[str, Tensor]] = ()  # Adam's state for each parameter


def train_stacked(
    specs: Sequence[FitSpec], train: Activations, head: Head, budget: Budget
) -> list[Bottleneck]:
    """Train the fits and return their concepts. A stage that several share is run only once."""
    examples = Examples(train.batch(torch.arange(len(train))).values, train.probabilities)
    starts = {(spec.family, spec.seed): spec for spec in specs}
    first = {
        key: _State(
            spec.start,
            head.for_fitting(train.sample(SAMPLE_POSITIONS, spec.seed)),
            torch.Generator().manual_seed(spec.seed).get_state(),
        )
        for key, spec in starts.items()
    }
    states = [first[spec.family, spec.seed] for spec in specs]
    stack_size = LARGEST_STACK.get(train.device.type, 1)
    for number in range(max(len(spec.stages) for spec in specs)):
        # Kind of stackable step -> (state, stage) -> the indices of the fits that need it.
        work: dict[Hashable, dict[tuple[_State, TrainingStage], list[int]]] = defaultdict(dict)
        for index, spec in enumerate(specs):
            for stage in spec.stages[number : number + 1]:
                if stage.steps:
                    kind = spec.family, _with_causality(stage, bool(stage.objective.causality))
                    key = states[index], _with_causality(stage, stage.objective.causality)
                    work[kind].setdefault(key, []).append(index)
        for waiting in work.values():
            for start in range(0, len(waiting), stack_size):
                fits = list(waiting)[start : start + stack_size]
                for fit, state in zip(fits, _run(fits, examples, budget), strict=True):
                    for index in waiting[fit]:
                        states[index] = state
    return [state.concepts for state in states]


def _with_causality(stage: TrainingStage, weight: float) -> TrainingStage:
    """Set λ_c. At 0, also reset the masking settings, so that equivalent stages compare equal."""
    unused = {} if weight else {"masking": "max", "mask_probability": 0}
    return replace(stage, objective=replace(stage.objective, causality=weight, **unused))  # type: ignore[arg-type]


def _run(
    fits: list[tuple[_State, TrainingStage]], examples: Examples, budget: Budget
) -> Iterator[_State]:
    """Train one stack of fits for one stage."""
    states, stages = zip(*fits, strict=True)
    members, heads = [state.concepts for state in states], [state.head for state in states]
    gradients = StackedGradients(members, stages, heads, examples)
    device = examples.values.device
    # Adam gets each fit's slice separately, as its fused kernel rounds a tensor's tail differently.
    parts = [weight.detach().unbind() for weight in gradients.weights]
    trained = [parts[place] for place, item in enumerate(gradients.weights) if item.requires_grad]
    optimizer = Adam(list(chain(*trained)), budget.learning_rate)
    each_fit = list(zip(*parts, strict=True))
    for state, weights in zip(states, each_fit, strict=True):
        optimizer.state.update(zip(weights, deepcopy(state.moments), strict=False))

    samplers = [
        _Sampler(state, stages[0], len(examples.values), budget.batch_size) for state in states
    ]
    for rows, chosen in progress(_steps(samplers, device), stages[0].label, stages[0].steps):
        for weights, gradient in zip(trained, gradients(rows, chosen), strict=True):
            if gradient is not None:
                for weight, item in zip(weights, gradient.contiguous().unbind(), strict=True):
                    weight.grad = item
        optimizer.step()
    for state, weights, sampler in zip(states, each_fit, samplers, strict=True):
        concepts = from_stacked_form(state.concepts, weights)
        moments = [optimizer.state[weight] for weight in weights]
        yield _State(concepts, state.head, sampler.generator.get_state(), sampler.rest, moments)


class _Sampler:
    """Samples a fit's batches and ablations an epoch at a time, exactly as `Trainer` does."""

    def __init__(self, state: _State, stage: TrainingStage, examples: int, batch_size: int) -> None:
        self.generator, self.rest = torch.Generator(), state.rest_of_epoch
        self.generator.set_state(state.generator_state)
        self.steps_left, self.objective = stage.steps, stage.objective
        self.lengths, self.batch_size = torch.ones(examples), batch_size
        is_random = stage.objective.causality and stage.objective.masking != "max"
        self.n_ablatable = len(state.concepts.explained) if is_random else 0

    def next_steps(self) -> tuple[Tensor, Tensor]:
        if not self.rest:
            batches = shuffled_batches(self.lengths, self.batch_size, self.generator)
            self.rest = list(islice(batches, max(1, len(self.lengths) // self.batch_size)))
        rows, self.rest = (
            torch.stack(list(self.rest[: self.steps_left])),
            self.rest[self.steps_left :],
        )
        self.steps_left -= len(rows)
        draws = torch.rand(*rows.shape, self.n_ablatable, generator=self.generator)
        return rows, draws < self.objective.ablation_probability


def _steps(samplers: list[_Sampler], device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
    while samplers[0].steps_left:
        parts = zip(*(item.next_steps() for item in samplers), strict=True)
        rows, chosen = (torch.stack(part, 1).to(device, non_blocking=True) for part in parts)
        yield from zip(rows, chosen, strict=True)
