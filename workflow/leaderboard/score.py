"""The causal score: does removing a concept do to the real model what removing the factor does?

docs/methods.md gives the definition, and the reasons for it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import torch
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import erase
from causalconcept.concepts.contract import Concepts, all_input_scores, subtract
from causalconcept.concepts.distillation import sampling_probabilities
from causalconcept.concepts.estimator_checks import NotFiniteError
from causalconcept.measures.erasure import ablated_outputs
from workflow.tasks.stored import Layer
from workflow.tasks.truth import Truth

WAYS = ("decoder", "direction")
_CPU_BATCH_POSITIONS = 1024
# A concept, and the way in which it is removed.
Removal = tuple[int, str]


@dataclass(frozen=True)
class Score:
    """The lists have an entry for each causal factor. One without a concept scores 0."""

    factors: list[float]
    removals: list[Removal | None]
    detections: list[float]

    @property
    def value(self) -> float:
        return sum(self.factors) / len(self.factors)


@dataclass(frozen=True)
class _Offered:
    """One concept, at its layer."""

    concepts: Concepts
    index: int
    layer: Layer
    mean: Tensor

    def shifts(self, way: str, data: Activations) -> Tensor:
        """q − p, as `[rows, classes]`."""
        if data.device.type == "cpu":
            data = replace(data, batch_positions=_CPU_BATCH_POSITIONS)
        outputs = ablated_outputs(partial(self._removed, way), self.layer.head, data)
        return outputs - data.probabilities.cpu()

    def _removed(self, way: str, values: Tensor) -> Tensor:
        if way == "decoder":
            values = subtract(self.concepts, values, [self.index])
        else:
            values = erase(values, self.concepts.directions[self.index], self.mean)
        if not values.isfinite().all():
            raise NotFiniteError(
                f"removing concept {self.index} by its {way} gives NaN or infinity"
            )
        return values


def causal_score(
    by_layer: Mapping[int | str, Concepts],
    at: Callable[[int | str], Layer],
    fit: Truth,
    test: Truth,
    match_rows: int,
    seed: int,
) -> Score:
    """Match factors to concepts on the fit's rows, and score each match on the test rows."""
    means = {name: at(name).fit.mean() for name in by_layer}
    offered = [
        _Offered(concepts, index, at(name), means[name])
        for name, concepts in by_layer.items()
        for index in concepts.explained
    ]
    shifts, active = torch.zeros_like(test.shifts), torch.zeros(test.present.shape)
    removals: list[Removal | None] = [None] * len(shifts)
    for factor, (one, way) in _match(offered, fit, match_rows, seed).items():
        shifts[factor] = one.shifts(way, one.layer.test)
        active[factor] = all_input_scores(one.concepts, one.layer.test)[:, one.index]
        removals[factor] = one.index, way
    scores = agreement(shifts, test.shifts, test.known)
    return Score(scores.tolist(), removals, detection(active, test.present).tolist())


def detection(scores: Tensor, present: Tensor) -> Tensor:
    """The ROC AUC of each factor's concept scores, both `[factors, rows]`; 0.5 if it has none."""
    ranks = torch.from_numpy(rankdata(scores, axis=1))
    having, lacking = present.sum(1), (~present).sum(1)
    wins = (ranks * present).sum(1) - having * (having + 1) / 2
    return (wins / (having * lacking)).nan_to_num(0.5)


def agreement(shifts: Tensor, true: Tensor, weights: Tensor) -> Tensor:
    """1 − Σ|q − p*| / Σ|p − p*| over weighted rows, floored at 0.

    `shifts` is q − p and `true` is p* − p, both `[..., rows, classes]`.
    """
    error, effect = ((gap.abs().sum(-1) * weights).sum(-1) for gap in (shifts - true, true))
    return (1 - error / effect).nan_to_num(0).clamp(min=0)


def _match(
    offered: list[_Offered], truth: Truth, count: int, seed: int
) -> dict[int, tuple[_Offered, str]]:
    """No concept serves two factors. Rows are drawn by importance, as a factor may be rare."""
    importance = sampling_probabilities(truth.shifts.abs().sum(-1), truth.known).mean(0)
    drawn = torch.multinomial(
        importance, count, True, generator=torch.Generator().manual_seed(seed)
    )
    rows, times = drawn.unique(return_counts=True)
    shifts = [one.shifts(way, one.layer.fit.select(rows)) for one in offered for way in WAYS]
    weights = truth.known[:, rows] * times / importance[rows]
    scores = agreement(torch.stack(shifts), truth.shifts[:, None, rows], weights[:, None])
    best, ways = scores.unflatten(1, (len(offered), len(WAYS))).max(-1)
    return {
        int(factor): (offered[place], WAYS[ways[factor, place]])
        for factor, place in zip(*linear_sum_assignment(best, maximize=True), strict=True)
        if best[factor, place] > 0
    }
