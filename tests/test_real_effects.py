"""The metrics on the real model. In each, an oracle scores high and a random baseline low."""

import numpy as np
import pytest
import torch
from pytest import approx
from torch.nn.functional import normalize
from torch.testing import assert_close

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import erase
from causalconcept.concepts.contract import all_input_scores
from causalconcept.measures.erasure import erase_each, presence, random_mixtures
from causalconcept.measures.similarity import largest_cosine, stability
from causalconcept.models.split import Head, Task
from tests.helpers import Axes, SumHead, activations, planted_clusters, planted_factors


def uniform(count, width, seed):
    return normalize(torch.rand(count, width, generator=torch.Generator().manual_seed(seed)) - 0.5)


def test_erasing_moves_to_the_mean_along_one_direction_only():
    erased = erase(torch.tensor([[5.0, 7.0]]), torch.tensor([-3.0, 0.0]), torch.tensor([1.0, 1.0]))
    assert erased.tolist() == [[1, 7]]


def test_the_erased_effect_of_a_case_worked_by_hand():
    head = SumHead(torch.tensor([[1.0, 0.0], [0.0, 0.0]]))
    data = activations([torch.tensor([[np.log(3.0), 4.0]]).float(), torch.zeros(2, 2)], head)
    # A mean of −log 3 leaves logits of −log 3 for one position, and of −log 9 for two.
    erasure = erase_each(torch.eye(2), torch.tensor([-np.log(3.0), 0.0]).float(), head, data)
    assert erasure.change.tolist() == [approx([0.5, 0.4]), [0, 0]]
    assert erasure.flipped.tolist() == [[1, 1], [0, 0]]


def test_with_several_labels_the_share_that_flips_is_counted():
    head = SumHead(torch.eye(2), Task.MULTI_LABEL)
    data = activations([torch.ones(1, 2)], head)
    assert erase_each(torch.eye(2)[:1], -torch.ones(2), head, data).flipped.tolist() == [[0.5]]


def test_the_mean_ignores_padding():
    head = SumHead(torch.eye(1))
    data = activations([torch.tensor([[6.0]]), torch.zeros(2, 1)], head)
    assert data.mean().tolist() == [2]


def test_erasing_the_true_directions_beats_erasing_random_ones(device):
    data, head, _, _ = planted_factors(0, width=256)
    data, head = data.to(device), head.to(device)
    oracle, baseline = (
        erase_each(directions.to(device), data.mean(), head, data)
        for directions in (torch.eye(256)[:4], uniform(4, 256, 0))
    )
    assert oracle.change.mean() > 20 * baseline.change.mean()
    assert oracle.flipped.mean() > 0.03
    assert baseline.flipped.mean() < 0.003


def test_an_oracles_effect_lies_where_it_is_present():
    data, head, axes = planted_clusters(400, 0, width=256)

    def effect_where_present(directions):
        scores = all_input_scores(Axes(directions), data)
        change = erase_each(directions, data.mean(), head, data).change
        return change[presence(scores, scores).T].mean(), change.mean()

    present, overall = effect_where_present(axes)
    assert present > 3 * overall
    assert present > 20 * effect_where_present(uniform(4, 256, 0))[0]


def test_a_score_of_zero_is_never_present():
    train = torch.tensor([[0.0, row] for row in range(11)])
    scores = torch.tensor([[0.0, 8.9], [0.1, 9.0]])
    assert presence(scores, train).tolist() == [[False, False], [True, True]]


def test_random_mixtures_follow_the_variance_and_not_the_mean():
    sample = torch.randn(500, 3, generator=torch.Generator().manual_seed(0))
    sample = sample * torch.tensor([10, 1, 0]) + torch.tensor([0, 0, 50])
    mixtures = random_mixtures(sample, 200, torch.Generator().manual_seed(1))
    assert_close(mixtures.norm(dim=1), torch.ones(200))
    first, _, last = mixtures.square().mean(0)
    assert first > 0.8
    assert last == 0


def test_stability_ignores_order_and_sign_and_is_low_for_random_directions():
    directions = uniform(6, 256, 0)
    assert stability(directions, -directions.flip(0)) == approx(1)
    assert stability(directions, directions[:3]) == approx(0.5)
    assert stability(directions, uniform(6, 256, 1)) < 0.2


def test_one_direction_repeated_cannot_match_all_of_another_seeds():
    assert stability(torch.eye(4), torch.eye(4)[[0, 0, 0, 0]]) == approx(0.25)


def test_the_largest_cosine_detects_a_repeated_or_opposite_direction():
    assert largest_cosine(torch.eye(3)) == 0
    assert largest_cosine(torch.ones(1, 3)) == 0
    assert largest_cosine(torch.tensor([[2.0, 0], [0, 1], [-3, 0]])) == approx(1)


@pytest.mark.parametrize("shape", [(7, 4), (7, 30, 4)])
def test_erasing_several_directions_at_once_gives_the_same_with_less_padding(shape):
    class Mean(Head):
        positions = largest = 0

        def logits(self, hidden):
            self.positions += hidden.mask.numel()
            self.largest = max(self.largest, hidden.mask.numel())
            return (hidden.values * hidden.mask[..., None]).sum(1) / hidden.mask.sum(1)[:, None]

    torch.manual_seed(0)
    lengths = torch.tensor([90, *range(1, 30)])
    values, directions = torch.randn(int(lengths.sum()), 4), torch.randn(shape)
    starts, before = lengths.cumsum(0) - lengths, torch.full((30, 4), 0.25)
    data = Activations(values, starts, lengths, before, batch_positions=200)
    heads = Mean(), Mean()
    alone = erase_each(directions, values.mean(0), heads[0], data)
    together = erase_each(directions, values.mean(0), heads[1], data, at_once=5)
    assert_close(together.probabilities, alone.probabilities)
    assert heads[1].positions < 0.9 * heads[0].positions
    assert heads[1].largest <= 200
