"""Each concept's effect on the real model, beside that of random directions."""

from dataclasses import dataclass

import torch
from scipy.stats import t as student
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.measures.erasure import erase_each, random_mixtures
from causalconcept.models.split import Head
from causalconcept.results import Effect

EFFECT_TEXTS = 200
PRESENT_TEXTS = 24
CONTROLS = 5
_MIXED_POSITIONS = 4096
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Measured:
    effect: Effect
    beats_control: bool
    where_present: float
    support: Tensor  # [classes]


def measure_concepts(
    directions: Tensor, present: Tensor, mean: Tensor, head: Head, sample: Activations, seed: int
) -> tuple[list[Measured], Effect]:
    """Measure what erasing each direction does, and what erasing random ones does.

    `sample` is in random order, and `present` is `[texts, concepts]`.
    """
    generator = torch.Generator().manual_seed(seed)
    controls = random_mixtures(sample.sample(_MIXED_POSITIONS, seed), CONTROLS, generator)
    erased = erase_each(torch.cat([directions, controls]), mean, head, sample.first(EFFECT_TEXTS))
    control, before = erased.change[-CONTROLS:].mean(0), sample.probabilities.cpu()
    measured = []
    for index, direction in enumerate(directions):
        rows = present[:, index].nonzero()[:, 0]
        after = erased.probabilities[index, rows[rows < EFFECT_TEXTS]]
        # A rare concept has too few of its texts in the sample, so it gets some more.
        if len(more := rows[len(after) : PRESENT_TEXTS]):
            extra = erase_each(direction[None], mean, head, sample.select(more))
            after = torch.cat([after, extra.probabilities[0]])
        lost = before[rows[: len(after)]] - after
        change = erased.change[index]
        beats = _interval(change - control)[1] > _NEGLIGIBLE
        size, support = lost.abs().mean().nan_to_num(), lost.mean(0).nan_to_num()
        measured.append(Measured(_effect(change), beats, float(size), support))
    return measured, _effect(control)


def _interval(values: Tensor) -> tuple[float, float, float]:
    mean, count = float(values.mean()), len(values)
    reach = float(student.ppf(0.975, count - 1)) * float(values.std()) / count**0.5
    return mean, mean - reach, mean + reach


def _effect(changes: Tensor) -> Effect:
    mean, low, high = _interval(changes)
    return Effect(mean=round(mean, 6), low=round(max(low, 0), 6), high=round(high, 6))
