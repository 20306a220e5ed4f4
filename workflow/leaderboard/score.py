"""The causal score: does removing a concept do to the real model what removing the factor does?

docs/methods.md gives the definition, and the reasons for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import torch
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import erase
from causalconcept.concepts.contract import Concepts, all_input_scores, subtract
from causalconcept.concepts.distillation import sampling_probabilities
from causalconcept.concepts.estimator_checks import NotFiniteError
from causalconcept.models.split import Head, Hidden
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


def causal_score(
    concepts: Concepts, layer: Layer, fit: Truth, test: Truth, match_rows: int, seed: int
) -> Score:
    """Match factors to concepts on the fit's rows, and score each match on the test rows."""
    mean = layer.fit.mean()
    matched = _match(concepts, layer, mean, fit, match_rows, seed)
    shifts = _shifts(concepts, list(matched.values()), mean, layer.head, layer.test)
    own = agreement(shifts, test.shifts[list(matched)], test.known[list(matched)])
    scores, factors = dict(zip(matched, own.tolist(), strict=True)), range(len(test.shifts))
    active = torch.zeros(test.present.shape)
    active[list(matched)] = all_input_scores(concepts, layer.test).T[
        [concept for concept, _ in matched.values()]
    ]
    return Score(
        [scores.get(k, 0.0) for k in factors],
        [matched.get(k) for k in factors],
        detection(active, test.present).tolist(),
    )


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
    concepts: Concepts, layer: Layer, mean: Tensor, truth: Truth, count: int, seed: int
) -> dict[int, Removal]:
    """No concept serves two factors. Rows are drawn by importance, as a factor may be rare."""
    importance = sampling_probabilities(truth.shifts.abs().sum(-1), truth.known).mean(0)
    drawn = torch.multinomial(
        importance, count, True, generator=torch.Generator().manual_seed(seed)
    )
    rows, times = drawn.unique(return_counts=True)
    explained = concepts.explained
    shifts = _shifts(
        concepts, list(product(explained, WAYS)), mean, layer.head, layer.fit.select(rows)
    )
    weights = truth.known[:, rows] * times / importance[rows]
    scores = agreement(shifts, truth.shifts[:, None, rows], weights[:, None])
    best, ways = scores.unflatten(1, (len(explained), len(WAYS))).max(-1)
    return {
        int(factor): (explained[place], WAYS[ways[factor, place]])
        for factor, place in zip(*linear_sum_assignment(best, maximize=True), strict=True)
        if best[factor, place] > 0
    }


@torch.no_grad()
def _shifts(
    concepts: Concepts, removals: Sequence[Removal], mean: Tensor, head: Head, data: Activations
) -> Tensor:
    """q − p, as `[removals, rows, classes]`."""
    shifts = torch.zeros(len(removals), *data.probabilities.shape)
    if data.device.type == "cpu":
        data = replace(data, batch_positions=_CPU_BATCH_POSITIONS)

    def shifted(rows: Tensor, hidden: Hidden, concept: int, way: str) -> Tensor:
        if way == "decoder":
            values = subtract(concepts, hidden.values, [concept])
        else:
            values = erase(hidden.values, concepts.directions[concept], mean)
        if not values.isfinite().all():
            raise NotFiniteError(f"removing concept {concept} by its {way} gives NaN or infinity")
        return (head(hidden.with_values(values)) - data.probabilities[rows]).cpu()

    for rows, hidden in data.batches("removing concepts"):
        for place, removal in enumerate(removals):
            shifts[place, rows] = shifted(rows, hidden, *removal)
    return shifts
