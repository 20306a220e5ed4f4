"""The stacked engine: many fits trained as one batched model, each on its own batches."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, starmap

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.adam import Adam
from causalconcept.concepts.bottleneck import SAMPLE_POSITIONS, Bottleneck, TrainingStage
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.dead_units import UnitSplit, UnitWatch, has_fired
from causalconcept.concepts.stacked_gradients import (
    Examples,
    StackedGradients,
    from_stacked_form,
    stacked_form,
)
from causalconcept.concepts.stacked_layers import stacks_of
from causalconcept.models.split import Head
from causalconcept.runtime.batching import shuffled_batches
from causalconcept.runtime.matmuls import fast_matmuls
from causalconcept.runtime.progress import progress

# Dead units are looked for after each span of steps. It is long enough for their momentum to
# vanish, and for the set-up of a span, which reads every example, to cost little.
SPAN_STEPS, SPAN_EPOCHS = 400, 8
_MOMENTS = ("exp_avg", "exp_avg_sq")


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
    peaks: Tensor | None = None  # each hidden unit's largest pre-activation in the last span

    def units(self) -> UnitSplit:
        return UnitSplit(len(self.concepts.decoder.hidden_bias), self.peaks)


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
            fits = list(waiting)
            with fast_matmuls(budget.batch_size * train.width):
                results = _run_stage(fits, examples, budget)
            for fit, state in zip(fits, results, strict=True):
                for index in waiting[fit]:
                    states[index] = state
    return [state.concepts for state in states]


def _with_causality(stage: TrainingStage, weight: float) -> TrainingStage:
    """Set λ_c. At 0, also reset the masking settings, so that equivalent stages compare equal."""
    unused = {} if weight else {"masking": "max", "mask_probability": 0}
    return replace(stage, objective=replace(stage.objective, causality=weight, **unused))  # type: ignore[arg-type]


def _run_stage(
    fits: list[tuple[_State, TrainingStage]], examples: Examples, budget: Budget
) -> list[_State]:
    """Train fits for one stage, a span at a time. Those with as many live units share a stack."""
    # A new stage may give the decoder other inputs, so it starts with all units.
    states, (_, first) = [replace(state, peaks=None) for state, _ in fits], fits[0]
    count, positions, _ = examples.values.shape
    span = max(SPAN_STEPS, SPAN_EPOCHS * count // budget.batch_size)
    for done in progress(range(0, first.steps, span), first.label):
        stages = [replace(stage, steps=min(span, first.steps - done)) for _, stage in fits]
        waiting = list(range(len(fits)))
        while waiting:
            sizes = {index: len(states[index].units().live) for index in waiting}
            alike = [index for index in waiting if sizes[index] == sizes[waiting[0]]]
            stack = next(stacks_of(alike, budget.batch_size * positions, examples.values.device))
            results = _run([(states[index], stages[index]) for index in stack], examples, budget)
            for index, after in zip(stack, results, strict=True):
                before, peaks = states[index], after.peaks
                if _is_exact(before, peaks):
                    states[index] = after
                    waiting.remove(index)
                else:
                    states[index] = replace(before, peaks=torch.maximum(before.peaks, peaks))  # type: ignore[arg-type]
    return states


def _is_exact(before: _State, peaks: Tensor | None) -> bool:
    """Whether every unit that was left out of a span stayed silent in it."""
    return peaks is None or not has_fired(peaks[before.units().dead]).any()


def _run(
    fits: list[tuple[_State, TrainingStage]], examples: Examples, budget: Budget
) -> list[_State]:
    """Train the live units of one stack of fits for one span."""
    states, stages = zip(*fits, strict=True)
    splits, device = [state.units() for state in states], examples.values.device
    members = [
        _narrowed(state.concepts, split) for state, split in zip(states, splits, strict=True)
    ]
    # A GPU waits for kernel launches and not for arithmetic, so it keeps all units.
    layers = [_hidden_layer(state.concepts) for state in states]
    watch = UnitWatch(splits, layers) if device.type == "cpu" else None
    gradients = StackedGradients(members, stages, [state.head for state in states], examples, watch)
    # Adam gets each fit's slice separately, as its fused kernel rounds a tensor's tail differently.
    parts = [weight.detach().unbind() for weight in gradients.weights]
    trained = [parts[place] for place, item in enumerate(gradients.weights) if item.requires_grad]
    optimizer = Adam(list(chain(*trained)), budget.learning_rate)
    each_fit = list(zip(*parts, strict=True))
    for state, split, weights in zip(states, splits, each_fit, strict=True):
        for place, moments in enumerate(state.moments):
            optimizer.state[weights[place]] = {
                name: (split.narrow(place, value) if value.ndim else value).clone()
                for name, value in moments.items()
            }

    samplers = [
        _Sampler(state, stages[0], len(examples.values), budget.batch_size) for state in states
    ]
    for rows, chosen in _steps(samplers, device):
        for weights, gradient in zip(trained, gradients(rows, chosen), strict=True):
            if gradient is not None:
                for weight, item in zip(weights, gradient.contiguous().unbind(), strict=True):
                    weight.grad = item
        optimizer.step()
    peaks = watch.peaks() if watch else [None] * len(states)
    return [
        replace(
            _widened(state, split, weights, optimizer),
            generator_state=sampler.generator.get_state(),
            rest_of_epoch=sampler.rest,
            peaks=peak,
        )
        for state, split, weights, sampler, peak in zip(
            states, splits, each_fit, samplers, peaks, strict=True
        )
    ]


def _hidden_layer(concepts: Bottleneck) -> tuple[Tensor, Tensor]:
    decoder = concepts.decoder
    return decoder.hidden_weight.T * concepts.scale, decoder.hidden_bias * concepts.scale


def _narrowed(concepts: Bottleneck, split: UnitSplit) -> Bottleneck:
    if not len(split.dead):
        return concepts
    return from_stacked_form(concepts, [*starmap(split.narrow, enumerate(stacked_form(concepts)))])


def _widened(state: _State, split: UnitSplit, weights: Sequence[Tensor], optimizer: Adam) -> _State:
    """Put the trained units back among the dead ones, whose moments have only decayed."""
    pairs = enumerate(zip(weights, stacked_form(state.concepts), strict=True))
    concepts = from_stacked_form(state.concepts, [split.widen(at, *pair) for at, pair in pairs])
    moments = [optimizer.state[weight] for weight in weights]
    for place, (before, after) in enumerate(zip(state.moments, moments, strict=False)):
        for name, beta in zip(_MOMENTS, optimizer.defaults["betas"], strict=True) if before else ():
            decayed = before[name] * beta ** (after["step"] - before["step"])
            after[name] = split.widen(place, after[name], decayed)
    return replace(state, concepts=concepts, moments=moments)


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
