"""Training many bottlenecks as one stacked model, each on the batches that it would get alone."""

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

# The most fits in a stack. On a CPU, more would not stay in its cache.
LARGEST_STACK = {"cpu": 4, "cuda": 32}


@dataclass(frozen=True)
class Recipe:
    """One fit. Those of one `family` differ in nothing but their seed and their causal loss."""

    family: Hashable
    seed: int
    start: Bottleneck
    stages: list[TrainingStage]


@dataclass(frozen=True, eq=False)
class _State:
    """A fit between two stages. Fits that have taken the same steps so far share one."""

    concepts: Bottleneck
    head: Head
    generator_state: Tensor
    rest_of_pass: Sequence[Tensor] = ()
    moments: Sequence[dict[str, Tensor]] = ()  # Adam's state for each parameter


def train_stacked(
    recipes: Sequence[Recipe], train: Activations, head: Head, budget: Budget
) -> list[Bottleneck]:
    """Train each recipe. A stage that several have in common is taken once."""
    examples = Examples(train.batch(torch.arange(len(train))).values, train.probabilities)
    starts = {(recipe.family, recipe.seed): recipe for recipe in recipes}
    first = {
        key: _State(
            recipe.start,
            head.for_fitting(train.sample(SAMPLE_POSITIONS, recipe.seed)),
            torch.Generator().manual_seed(recipe.seed).get_state(),
        )
        for key, recipe in starts.items()
    }
    states = [first[recipe.family, recipe.seed] for recipe in recipes]
    most = LARGEST_STACK.get(train.device.type, 1)
    for number in range(max(len(recipe.stages) for recipe in recipes)):
        # For each kind of step, each state with its stage, and the recipes that wait for them.
        work: dict[Hashable, dict[tuple[_State, TrainingStage], list[int]]] = defaultdict(dict)
        for index, recipe in enumerate(recipes):
            for stage in recipe.stages[number : number + 1]:
                if stage.steps:
                    kind = recipe.family, _with_causality(stage, bool(stage.objective.causality))
                    key = states[index], _with_causality(stage, stage.objective.causality)
                    work[kind].setdefault(key, []).append(index)
        for waiting in work.values():
            for start in range(0, len(waiting), most):
                fits = list(waiting)[start : start + most]
                for fit, state in zip(fits, _run(fits, examples, budget), strict=True):
                    for index in waiting[fit]:
                        states[index] = state
    return [state.concepts for state in states]


def _with_causality(stage: TrainingStage, weight: float) -> TrainingStage:
    """Without the causal loss, the settings of its removals tell no stages apart."""
    unused = {} if weight else {"masking": "max", "mask_probability": 0}
    return replace(stage, objective=replace(stage.objective, causality=weight, **unused))  # type: ignore[arg-type]


def _run(
    fits: list[tuple[_State, TrainingStage]], examples: Examples, budget: Budget
) -> Iterator[_State]:
    states, stages = zip(*fits, strict=True)
    members, heads = [state.concepts for state in states], [state.head for state in states]
    gradients = StackedGradients(members, stages, heads, examples)
    device = examples.values.device
    # Adam is given each fit's part alone, as it rounds the last numbers of a tensor differently.
    parts = [weight.detach().unbind() for weight in gradients.weights]
    trained = [parts[place] for place, own in enumerate(gradients.weights) if own.requires_grad]
    optimiser = Adam(list(chain(*trained)), budget.learning_rate)
    each_fit = list(zip(*parts, strict=True))
    for state, weights in zip(states, each_fit, strict=True):
        optimiser.state.update(zip(weights, deepcopy(state.moments), strict=False))

    draws = [_Draws(state, stages[0], len(examples.values), budget.batch_size) for state in states]
    for rows, chosen in progress(_steps(draws, device), stages[0].label, stages[0].steps):
        for weights, gradient in zip(trained, gradients(rows, chosen), strict=True):
            if gradient is not None:
                for weight, own in zip(weights, gradient.contiguous().unbind(), strict=True):
                    weight.grad = own
        optimiser.step()
    for state, weights, drawn in zip(states, each_fit, draws, strict=True):
        concepts = from_stacked_form(state.concepts, weights)
        moments = [optimiser.state[weight] for weight in weights]
        yield _State(concepts, state.head, drawn.generator.get_state(), drawn.rest, moments)


class _Draws:
    """A fit's batches and removals for one stage: those of `Trainer`, drawn a pass at a time."""

    def __init__(self, state: _State, stage: TrainingStage, examples: int, batch_size: int) -> None:
        self.generator, self.rest = torch.Generator(), state.rest_of_pass
        self.generator.set_state(state.generator_state)
        self.left, self.objective = stage.steps, stage.objective
        self.lengths, self.batch_size = torch.ones(examples), batch_size
        draws = stage.objective.causality and stage.objective.masking != "max"
        self.removable = len(state.concepts.explained) if draws else 0

    def next_steps(self) -> tuple[Tensor, Tensor]:
        if not self.rest:
            batches = shuffled_batches(self.lengths, self.batch_size, self.generator)
            self.rest = list(islice(batches, max(1, len(self.lengths) // self.batch_size)))
        rows, self.rest = torch.stack(list(self.rest[: self.left])), self.rest[self.left :]
        self.left -= len(rows)
        draws = torch.rand(*rows.shape, self.removable, generator=self.generator)
        return rows, draws < self.objective.removal_chance


def _steps(draws: list[_Draws], device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
    while draws[0].left:
        parts = zip(*(own.next_steps() for own in draws), strict=True)
        rows, chosen = (torch.stack(part, 1).to(device, non_blocking=True) for part in parts)
        yield from zip(rows, chosen, strict=True)
