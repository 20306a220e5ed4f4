"""The random control of `explain`, on a saturated model that few erasures affect."""

from functools import partial

import pytest
import torch
from pytest import approx

from causalconcept.concepts.ablation import erase
from causalconcept.explain.ranking import CONTROLS_PER_TEXT, EFFECT_TEXTS, measure_concepts
from causalconcept.measures.erasure import ablated_outputs, erase_each, random_mixtures
from causalconcept.models.split import Head
from tests.helpers import activations

WIDTH = 16
AXES, MEAN = torch.eye(WIDTH), torch.zeros(WIDTH)


class Saturated(Head):
    """Flips once the first axis, ±1 in every text, has lost all but `left` of its size."""

    def __init__(self, left):
        super().__init__()
        self.left, self.texts = left, 0

    def logits(self, hidden):
        self.texts += len(hidden.values)
        margin = 1e3 * (hidden.values[:, 0, 0].abs() - self.left)
        return torch.stack([margin, -margin], 1)


def sample(head, size, seed):
    generator = torch.Generator().manual_seed(seed)
    values = 0.01 * torch.randn(size, 1, WIDTH, generator=generator)
    values[:, 0, 0] = (-1.0) ** torch.arange(size)
    values[:, 0, 1:] *= 30
    return activations(list(values), head)


def measure(head, data, seed):
    present = torch.ones(len(data), 2, dtype=torch.bool)
    return measure_concepts(
        [
            partial(ablated_outputs, partial(erase, direction=axis, mean=MEAN), head)
            for axis in AXES[:2]
        ],
        present,
        MEAN,
        head,
        data,
        seed,
    )


def each_directions_effect(head):
    data = sample(head, 200, 99)
    directions = random_mixtures(data.values, 2000, torch.Generator().manual_seed(99))
    return erase_each(directions, MEAN, head, data).change.mean(1)


@pytest.mark.slow
def test_the_control_does_not_depend_on_the_sample_or_on_a_few_directions():
    head = Saturated(0.1)
    effects = each_directions_effect(head)
    truth, of_five = float(effects.mean()), effects.view(-1, 5).mean(1)
    # The cause: five directions that all texts share mostly miss the few that matter.
    assert of_five.min() < truth / 1000 and of_five.max() > 3 * truth
    for size in (200, 500, 5000):
        for seed in range(4):
            (cause, idle), control = measure(head, sample(head, size, seed), seed)
            assert truth / 2 < control.mean < 2 * truth
            assert cause.beats_control and not idle.beats_control


def test_the_rule_of_three_widens_the_interval_when_no_draw_flips():
    class Narrow(Saturated):
        """Only erasing the first axis exactly flips it, and the second moves it a little."""

        def logits(self, hidden):
            first, second = hidden.values[:, 0, :2].eq(0).float().T
            probability = 1e-6 + 0.998 * first + 0.001 * second
            return torch.stack([probability, 1 - probability], 1).log()

    head = Narrow(0)
    (cause, slight), control = measure(head, sample(head, 200, 0), 0)
    assert (control.mean, control.high) == (0, approx(0.003, abs=1e-4))
    assert slight.effect.low == approx(0.001, abs=1e-5)
    assert cause.beats_control and not slight.beats_control


@pytest.mark.parametrize("size", [40, 1000])
def test_the_control_costs_five_passes_over_the_texts(size):
    head = Saturated(0.1)
    data, head.texts = sample(head, size, 0), 0
    measure(head, data, 0)
    assert head.texts == (2 + CONTROLS_PER_TEXT) * min(size, EFFECT_TEXTS) <= 7 * 200


def test_a_different_direction_can_be_erased_in_each_text():
    head = Saturated(0.1)
    lengths = (1, 3, 2)  # so that the batch is in another order
    data = activations([AXES[:1].repeat(length, 1) for length in lengths], head)
    own = AXES[torch.tensor([[0, 1, 1], [1, 0, 0]])]
    assert erase_each(own, MEAN, head, data).flipped.tolist() == [[1, 0, 0], [0, 1, 1]]
