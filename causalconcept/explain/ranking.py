"""Each concept's ablation effect on the model, tested against a random-direction control."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from scipy.stats import t as student
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.attribution.sample import EFFECT_TEXTS
from causalconcept.measures.erasure import erase_each, random_mixtures
from causalconcept.models.split import Head
from causalconcept.results import Effect

PRESENT_TEXTS = 24
CONTROLS_PER_TEXT = 5
_MIXED_POSITIONS = 4096
_NEGLIGIBLE = 1e-4
# The rule of three: an event unseen in n draws has a 95% upper bound of 3 / n.
_RULE_OF_THREE = 3


@dataclass(frozen=True)
class Measured:
    """One concept's measurements, as `Concept` and `ConceptScorer` define them."""

    effect: Effect
    beats_control: bool
    where_present: float
    support: Tensor  # [classes]


def measure_concepts(
    ablations: Sequence[Callable[[Activations], Tensor]],
    present: Tensor,
    mean: Tensor,
    head: Head,
    sample: Activations,
    seed: int,
) -> tuple[list[Measured], Effect]:
    """Measure the effect of each ablation, and that of erasing random directions.

    Args:
        ablations: For each concept, a function from some of `sample` to its ablated outputs.
        present: Whether each concept is present in each text, `[texts, concepts]`.
        mean: The mean activation.
        head: ψ.
        sample: The activations, in random order.
        seed: Seeds the random directions.

    Returns:
        The measurements of each concept, and the control's effect.
    """
    texts, before = sample.first(EFFECT_TEXTS), sample.probabilities.cpu()
    # On a CPU, time is proportional to the number of positions, padding included.
    at_once = CONTROLS_PER_TEXT if sample.device.type == "cpu" else 1
    erased = torch.stack([ablation(texts) for ablation in ablations])
    changes = (erased - before[: len(texts)]).abs().double().mean(-1)
    random = _random_directions(sample, len(texts), seed)
    draws = erase_each(random, mean, head, texts, at_once).change
    control = draws.mean(0)
    # Draws that all missed a rare flip have zero variance, but do not show that the control is 0.
    unseen = _RULE_OF_THREE * float(torch.cat([changes, draws]).max()) / draws.numel()
    measured = []
    for index, (ablation, change) in enumerate(zip(ablations, changes, strict=True)):
        rows = present[:, index].nonzero()[:, 0]
        after = erased[index, rows[rows < EFFECT_TEXTS]]
        # For a rare concept, add texts from beyond the first `EFFECT_TEXTS`.
        if len(more := rows[len(after) : PRESENT_TEXTS]):
            after = torch.cat([after, ablation(sample.select(more))])
        lost = before[rows[: len(after)]] - after
        beats = _interval(change - control, unseen)[1] > _NEGLIGIBLE
        size, support = lost.abs().mean().nan_to_num(), lost.mean(0).nan_to_num()
        measured.append(Measured(_effect(change), beats, float(size), support))
    return measured, _effect(control, unseen)


def _random_directions(sample: Activations, texts: int, seed: int) -> Tensor:
    """Sample independent directions for each text, `[draws, texts, width]`.

    On a confident model, most directions change nothing and a few flip many texts. If the texts
    shared their directions, the mean would only show whether one of those few was drawn.
    """
    positions = sample.sample(_MIXED_POSITIONS, seed)
    generator = torch.Generator().manual_seed(seed)
    mixtures = random_mixtures(positions, CONTROLS_PER_TEXT * texts, generator)
    return mixtures.view(CONTROLS_PER_TEXT, texts, -1)


def _interval(values: Tensor, min_half_width: float) -> tuple[float, float, float]:
    """Return the mean and its 95% t-interval, with a half-width of at least `min_half_width`."""
    mean, count = float(values.mean()), len(values)
    half_width = float(student.ppf(0.975, count - 1)) * float(values.std()) / count**0.5
    half_width = max(half_width, min_half_width)
    return mean, mean - half_width, mean + half_width


def _effect(changes: Tensor, min_half_width: float = 0) -> Effect:
    mean, low, high = _interval(changes, min_half_width)
    return Effect(mean=round(mean, 6), low=round(max(low, 0), 6), high=round(high, 6))
