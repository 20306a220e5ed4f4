"""Each concept's effect on the real model, beside that of random directions."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from scipy.stats import t as student
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.attribution.sample import EFFECT_TEXTS
from causalconcept.concepts.ablation import Ablation
from causalconcept.measures.erasure import Erasure, erase_each, random_mixtures, run_interventions
from causalconcept.models.split import Head
from causalconcept.results import Effect

PRESENT_TEXTS = 24
CONTROLS_PER_TEXT = 5
_MIXED_POSITIONS = 4096
_NEGLIGIBLE = 1e-4
# The rule of three: what n draws never show may still have a chance of 3 / n, at 95%.
_UNSEEN_DRAWS = 3


@dataclass(frozen=True)
class Measured:
    effect: Effect
    beats_control: bool
    where_present: float
    support: Tensor  # [classes]


def measure_concepts(
    removals: Sequence[Ablation],
    present: Tensor,
    mean: Tensor,
    head: Head,
    sample: Activations,
    seed: int,
) -> tuple[list[Measured], Effect]:
    """Measure what each removal does, and what erasing random directions does.

    `sample` is in random order, and `present` is `[texts, concepts]`.
    """
    texts, before = sample.first(EFFECT_TEXTS), sample.probabilities.cpu()
    # On a CPU the time goes with the positions, padding included.
    at_once = CONTROLS_PER_TEXT if sample.device.type == "cpu" else 1
    erased = _remove_each(removals, head, texts, at_once)
    random = _random_directions(sample, len(texts), seed)
    draws = erase_each(random, mean, head, texts, at_once).change
    control = draws.mean(0)
    # Draws that all missed a rare flip have no spread, but do not show that the control is 0.
    unseen = _UNSEEN_DRAWS * float(torch.cat([erased.change, draws]).max()) / draws.numel()
    measured = []
    for index, removal in enumerate(removals):
        rows = present[:, index].nonzero()[:, 0]
        after = erased.probabilities[index, rows[rows < EFFECT_TEXTS]]
        # A rare concept has too few of its texts in the sample, so it gets some more.
        if len(more := rows[len(after) : PRESENT_TEXTS]):
            extra = _remove_each([removal], head, sample.select(more))
            after = torch.cat([after, extra.probabilities[0]])
        lost = before[rows[: len(after)]] - after
        change = erased.change[index]
        beats = _interval(change - control, unseen)[1] > _NEGLIGIBLE
        size, support = lost.abs().mean().nan_to_num(), lost.mean(0).nan_to_num()
        measured.append(Measured(_effect(change), beats, float(size), support))
    return measured, _effect(control, unseen)


def _remove_each(
    removals: Sequence[Ablation], head: Head, data: Activations, at_once: int = 1
) -> Erasure:
    def removed(place: int, _: Tensor, values: Tensor) -> Tensor:
        return removals[place](values)

    return run_interventions(removed, len(removals), head, data, at_once)


def _random_directions(sample: Activations, texts: int, seed: int) -> Tensor:
    """Draw directions `[draws, texts, width]`, so that no two texts share one.

    On a confident model, most directions change nothing and a few flip many texts. Were they
    shared, the mean would say only whether one of those few was drawn.
    """
    positions, generator = (
        sample.sample(_MIXED_POSITIONS, seed),
        torch.Generator().manual_seed(seed),
    )
    mixtures = random_mixtures(positions, CONTROLS_PER_TEXT * texts, generator)
    return mixtures.view(CONTROLS_PER_TEXT, texts, -1)


def _interval(values: Tensor, least_reach: float) -> tuple[float, float, float]:
    """Give the mean and Student's 95% interval, which reaches at least `least_reach` each way."""
    mean, count = float(values.mean()), len(values)
    reach = float(student.ppf(0.975, count - 1)) * float(values.std()) / count**0.5
    reach = max(reach, least_reach)
    return mean, mean - reach, mean + reach


def _effect(changes: Tensor, least_reach: float = 0) -> Effect:
    mean, low, high = _interval(changes, least_reach)
    return Effect(mean=round(mean, 6), low=round(max(low, 0), 6), high=round(high, 6))
