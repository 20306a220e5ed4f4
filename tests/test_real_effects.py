"""The metrics on the real model. In each, an oracle scores high and a random baseline low."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pytest import approx
from sklearn.metrics import roc_auc_score
from torch.nn.functional import normalize
from torch.testing import assert_close

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import erase
from causalconcept.concepts.contract import all_input_scores
from causalconcept.errors import MethodFailedError
from causalconcept.measures.edits import changed_words, squared_errors
from causalconcept.measures.erasure import erase_each, presence, random_mixtures
from causalconcept.measures.similarity import largest_cosine, stability
from causalconcept.measures.truth import aurocs, find_factors, is_causal, recovery
from causalconcept.models.split import Head, Task
from tests.helpers import Axes, SumHead, activations, planted_clusters, planted_factors
from workflow.evaluation import edits
from workflow.evaluation.ground_truth import shortcut_ranking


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


def test_aurocs_agree_with_scikit_learn_also_with_ties():
    random = np.random.default_rng(0)
    scores, present = random.integers(4, size=(60, 3)), random.random((60, 2)) < 0.3
    expected = [[roc_auc_score(factor, score) for score in scores.T] for factor in present.T]
    assert aurocs(scores, present) == approx(np.array(expected))
    assert (aurocs(scores, np.ones((60, 1), dtype=bool)) == 0.5).all()


def test_a_concept_serves_one_factor_and_its_sign_is_settled_on_training_rows():
    train = np.array([[0.99, 0.5, 0.5], [0.95, 0.5, 0.5], [0.5, 0.02, 0.5], [0.5, 0.5, 0.95]])
    test = np.array([[0.90, 0.5, 0.5], [0.99, 0.5, 0.5], [0.5, 0.05, 0.5], [0.5, 0.5, 0.01]])
    assert find_factors(train, test) == {0: 0, 2: 1}


def test_recovery_of_a_case_worked_by_hand():
    true = np.array([1.0, 0.5, 0.1, 0.09, 0.0])
    assert is_causal(true).tolist() == [True, True, True, False, False]
    # Factor 1 is not found, factor 2 is found but dismissed, and factor 3 is a false alarm.
    result = recovery({0: 0, 2: 1, 3: 2}, np.array([0.8, 0.01, 0.4]), true)
    assert (result.causal_found, result.correlated_reported, result.misranked) == (1, 1, 1)
    assert result.f1 == approx(2 / (2 + 1 + 2))


def test_a_method_that_claims_nothing_scores_nothing():
    result = recovery({0: 0}, np.zeros(1), np.array([1.0, 0.0]))
    assert (result.f1, result.rank_correlation) == (0, 0)


@pytest.mark.parametrize("oracle", [True, False])
def test_only_the_oracle_tells_causal_factors_from_their_partners(oracle):
    (train, head, seen, true), (test, _, held_out, _) = (planted_factors(seed) for seed in (0, 1))
    concepts = Axes(torch.eye(train.width)[:8] if oracle else uniform(8, train.width, 0))
    found = find_factors(
        aurocs(all_input_scores(concepts, train).numpy(), seen),
        aurocs(all_input_scores(concepts, test).numpy(), held_out),
    )
    claimed = erase_each(concepts.directions, train.mean(), head, test).change.mean(1).numpy()
    result = recovery(found, claimed, true)
    if oracle:
        assert (len(found), result.f1, result.misranked) == (8, 1, 0)
        assert result.rank_correlation > 0.9
    else:
        assert result.f1 == 0
        assert result.rank_correlation < 0.3


def test_changed_words_are_those_replaced_or_deleted():
    assert changed_words("The soup was awful, really awful.", "the soup was lovely really") == [
        3,
        5,
    ]
    assert changed_words("Good food", "Very good food!") == []


def test_edits_are_predicted_from_the_right_scores_and_not_from_random_ones():
    random = np.random.default_rng(0)
    moved = random.normal(size=(200, 256))
    change, originals = moved[:, 0] - moved[:, 1], np.arange(200) // 2

    def r2(directions):
        return (
            1
            - squared_errors(moved @ directions.numpy().T, change, originals).mean() / change.var()
        )

    assert r2(torch.eye(256)[:10]) > 0.99
    assert r2(uniform(10, 256, 0)) < 0.2


def test_edits_of_one_review_cannot_predict_each_other():
    random = np.random.default_rng(0)
    originals = np.repeat(np.arange(20), 10)
    change = random.normal(size=20)[originals]
    assert squared_errors(np.eye(20)[originals], change, originals).mean() > 0.9 * change.var()


@pytest.mark.parametrize("areas", [[0.0, 1.0], [1.0, 0.0]])
def test_of_two_perfect_detectors_a_factor_gets_the_one_that_fires_on_it(areas):
    assert find_factors(np.array([areas]), np.array([areas])) == {0: areas.index(1)}


def test_a_fit_that_diverged_fails_on_the_edits_without_stopping_the_run(monkeypatch):
    data = activations(torch.ones(3, 1, 2), SumHead(torch.eye(2)))
    monkeypatch.setattr(edits.Activations, "load", lambda _: data)
    fit = SimpleNamespace(
        job=SimpleNamespace(input=SimpleNamespace(edited="")),
        rows=lambda _: None,
        device="cpu",
        scores=lambda data: all_input_scores(Axes(torch.full((2, 2), torch.nan)), data),
        test_scores=torch.zeros(3, 2),
    )
    with pytest.raises(MethodFailedError, match="NaN"):
        edits.against_edits(fit)


@pytest.mark.parametrize(
    ("found", "rank", "on_top", "decoy_on_top"),
    [
        ({0: 2}, 1, 1, 0),
        ({0: 4, 1: 1}, 3, 1, 0),
        ({0: 0}, 5, 0, 0),  # it ties for fourth
        ({0: 2, 1: 3}, 1, 0, 1),
        ({1: 2}, None, 0, 1),
    ],
)
def test_the_shortcuts_rank_counts_from_the_largest_erased_effect(
    found, rank, on_top, decoy_on_top
):
    erased = np.array([0.1, 0.0, 0.9, 0.5, 0.3, 0.1])
    values = {name: row.item() for name, row in shortcut_ranking(found, erased).items()}
    assert values.pop("shortcut_rank", None) == rank
    wanted = {"shortcut_on_top": on_top, "decoy_on_top": decoy_on_top}
    assert values == {"shortcut_found": rank is not None, **wanted}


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
