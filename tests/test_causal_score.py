"""The causal score, on a model whose factors are known exactly."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch import nn

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, all_input_scores
from causalconcept.concepts.gates import Gates
from causalconcept.models.split import DenseHead, Hidden, Task
from workflow.leaderboard.corruption import corrupted
from workflow.leaderboard.das import Das
from workflow.leaderboard.oracle import Oracle
from workflow.leaderboard.score import NotFiniteError, agreement, causal_score, detection
from workflow.tasks.stored import Layer
from workflow.tasks.truth import Truth

FACTORS, WIDTH, ROWS = 3, 8, 200


def world(seed):
    """Factor k adds 1 to unit k at position k, and label k says whether it is there."""
    generator = torch.Generator().manual_seed(seed)
    present = torch.rand(FACTORS, ROWS, generator=generator) < 0.3
    values = 0.02 * torch.randn(ROWS, FACTORS, WIDTH, generator=generator)
    signal = torch.eye(FACTORS, WIDTH) * present.T[..., None]
    linear = nn.Linear(FACTORS * WIDTH, FACTORS).requires_grad_(False)
    linear.weight.copy_(8 * torch.eye(FACTORS, WIDTH).repeat(1, FACTORS))
    linear.bias.fill_(-4)
    head = DenseHead(linear, Task.MULTI_LABEL)
    whole = head(Hidden.unpadded(values + signal))
    others = (signal * (torch.arange(FACTORS) != k)[:, None] for k in range(FACTORS))
    shifts = torch.stack([head(Hidden.unpadded(values + rest)) - whole for rest in others])
    lengths = torch.full((ROWS,), FACTORS)
    data = Activations((values + signal).flatten(0, 1), lengths.cumsum(0) - FACTORS, lengths, whole)
    return head, data, Truth(present, torch.ones_like(present), shifts)


(HEAD, FIT, FIT_TRUTH), (_, TEST, TEST_TRUTH) = world(0), world(1)
LAYER = Layer(HEAD, FIT, TEST)
AXES = torch.eye(FACTORS, WIDTH)
PERFECT = Gates(torch.zeros(WIDTH), torch.tensor(1.0), 60 * AXES, torch.full((FACTORS,), -30), AXES)


def score(concepts, test=TEST_TRUTH):
    return causal_score({0: concepts}, lambda _: LAYER, FIT_TRUTH, test, 64, 0)


def test_agreement_is_the_share_of_the_effect_that_is_reproduced():
    true, weights = torch.tensor([[0.8, -0.8], [0, 0]]), torch.ones(2)
    assert agreement(true, true, weights) == 1
    assert agreement(0 * true, true, weights) == 0
    assert agreement(true / 4, true, weights) == pytest.approx(0.25)
    # Moving a row without the factor costs as much as missing one with it.
    assert agreement(true + true.flip(0) / 2, true, weights) == pytest.approx(0.5)
    assert agreement(true + true.flip(0) / 2, true, torch.tensor([1, 0])) == 1
    assert agreement(-true, true, weights) == 0


def test_perfect_concepts_score_one_in_any_order():
    shuffled = replace(PERFECT, weights=PERFECT.weights.roll(1, 0), vectors=AXES.roll(1, 0))
    found = score(shuffled)
    assert found.value == pytest.approx(1, abs=1e-3)
    assert found.removals == [(1, "decoder"), (2, "decoder"), (0, "decoder")]


def test_a_concept_whose_decoder_is_useless_is_erased_by_its_direction():
    found = score(replace(PERFECT, biases=torch.full((FACTORS,), -1e3)))
    assert {way for _, way in found.removals} == {"direction"}
    assert 0 < found.value < 0.9


def test_each_concept_is_removed_at_its_own_layer():
    flipped = DenseHead(nn.Sequential(nn.Unflatten(1, (FACTORS, WIDTH)), nn.Flatten(), HEAD.layers))
    flipped.layers[1].register_forward_pre_hook(lambda _, given: -given[0])
    flipped.task = HEAD.task
    above = Layer(flipped, *(replace(data, values=-data.values) for data in (FIT, TEST)))
    negated = replace(PERFECT, weights=-PERFECT.weights, vectors=-AXES)
    by_layer = {0: PERFECT.select([0]), 1: negated.select([1, 2])}
    found = causal_score(by_layer, [LAYER, above].__getitem__, FIT_TRUTH, TEST_TRUTH, 64, 0)
    assert found.factors == pytest.approx([1, 1, 1], abs=1e-3) and found.detections == [1, 1, 1]


def test_one_concept_for_all_factors_gains_nothing_from_copies():
    merged = AXES.sum(0).expand(10, -1)
    copies = replace(PERFECT, weights=60 * merged, biases=torch.full((10,), -30), vectors=merged)
    assert score(copies).value < 0.05


def test_the_match_does_not_see_the_test_rows():
    swapped = TEST_TRUTH.select(torch.tensor([1, 2, 0]))
    assert score(PERFECT, swapped).removals == score(PERFECT).removals
    assert score(PERFECT, swapped).value < 0.05


def test_corruption_lowers_the_score_and_cheating_does_not_raise_it():
    found = {}
    for kind, _, concepts in corrupted(PERFECT, FIT, 10, 0):
        found.setdefault(kind, []).append(score(concepts).value)
    whole = score(PERFECT).value
    for kind in ("mixed", "noisy", "duplicated"):
        assert found[kind] == sorted(found[kind], reverse=True)
        assert found[kind][-1] < 0.7 * whole
    assert found["duplicated"][-1] == pytest.approx(1 / FACTORS, abs=0.01)
    assert max(found["repeated"] + found["inflated"]) <= whole + 1e-6


@pytest.mark.parametrize("reference", [Oracle, partial(Oracle, localized=True), Das])
def test_the_references_learn_the_factors_from_the_truth(reference):
    method = reference(SimpleNamespace(fit_truth=FIT_TRUTH))
    found = score(method.fit(FIT, HEAD, 10, Budget(100, 16), 0))
    assert found.value > 0.9 and min(found.detections) > 0.95


def test_the_localized_oracle_finds_a_faint_factor_under_loud_noise():
    def noisy(data, seed):
        noise = torch.randn(len(data.values), generator=torch.Generator().manual_seed(seed))
        return replace(data, values=data.values + 4 * noise[:, None])

    task, found = SimpleNamespace(fit_truth=FIT_TRUTH), {}
    for localized in (False, True):
        gates = Oracle(task, localized=localized).fit(noisy(FIT, 0), HEAD, 10, Budget(1, 16), 0)
        scores = all_input_scores(gates, noisy(TEST, 1)).T
        found[localized] = detection(scores, TEST_TRUTH.present).min()
    assert found[False] < 0.95 < found[True]


def test_detection_is_the_auc_with_ties():
    scores = torch.randint(4, (FACTORS, ROWS), generator=torch.Generator().manual_seed(0))
    scores += TEST_TRUTH.present
    expected = list(map(roc_auc_score, TEST_TRUTH.present, scores))
    assert detection(scores, TEST_TRUTH.present).tolist() == pytest.approx(expected)


def test_a_concept_can_have_the_effect_of_a_factor_that_it_does_not_detect():
    assert score(PERFECT).detections == [1, 1, 1]
    blind = score(replace(PERFECT, biases=torch.full((FACTORS,), -1e3)))
    assert blind.value > 0 and blind.detections == [0.5] * FACTORS
    assert score(PERFECT.select([1])).detections == [0.5, 1, 0.5]


def test_nan_is_an_error_and_not_a_score():
    with pytest.raises(NotFiniteError, match="concept 0 by its decoder"):
        score(replace(PERFECT, vectors=AXES * torch.nan))
