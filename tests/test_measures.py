"""Each measure against a case worked out by hand."""

from functools import partial
from math import log
from types import SimpleNamespace

import pytest
import torch
from pytest import approx

from causalconcept.concepts.contract import Pruned
from causalconcept.errors import MethodFailedError
from causalconcept.measures.coherence import coherence
from causalconcept.measures.completeness import completeness, shapley_values
from causalconcept.measures.effects import drop_unused, measure_effects
from causalconcept.measures.rationales import Rationale, kappa, match_scores
from causalconcept.models.split import Task
from tests.helpers import Axes, SumHead, activations
from workflow.evaluation import decoder
from workflow.evaluation.resampling import means

T = torch.tensor
# The odds of class 1 are the product of a row's first three numbers. The fourth is never read.
ODDS = T([[9, 1 / 3, 1, 7], [1 / 9, 3, 1, 7], [3, 3, 1, 7], [3, 1, 1 / 9, 7]])
HEAD = SumHead(T([[0.0, 0, 0, 0], [1, 1, 1, 0]]))
DATA = activations(ODDS.log()[:, None], HEAD)


def test_racc_ace_and_delta_acc():
    # The model says .75, .25, .9, .25. Without the third axis the surrogate's last is .75.
    effects = measure_effects(Axes(torch.eye(4)[:2]), HEAD, DATA)
    without_first, without_second = [0.5, 0.5, 0.15, 0.25], [0.15, 0.15, 0.15, 0]
    assert effects.racc == 0.75
    assert effects.ice == approx({0: sum(without_first) / 4, 1: sum(without_second) / 4})
    assert effects.ace == approx((0.35 + 0.1125) / 2)
    # Without the first, the last two rows are right: a tie goes to class 0.
    assert (effects.agreement - effects.agreement_without).mean(1).tolist() == [0.25, 0]
    assert effects.delta_acc == 0.125


def test_an_ablation_is_out_of_distribution_only_if_0_is_far_from_the_concepts_scores():
    always_present, sometimes, signed, near = [0.101, 0.103], [0, 0.103], [-1, 2], [0.1, 0.9]
    scores = T([always_present, [-3, -2.5], sometimes, signed, near, [0, 0]]).T
    assert decoder.zero_is_out_of_distribution(scores).tolist() == [
        True,
        True,
        False,
        False,
        False,
        False,
    ]


def test_the_out_of_distribution_share_of_ace_is_defined_by_the_training_rows():
    concepts = Axes(torch.eye(4)[:2])
    fit = SimpleNamespace(
        concepts=concepts,
        effects=measure_effects(concepts, HEAD, DATA),
        train=activations(T([[[5, -1, 0, 0]], [[5.5, 1, 0, 0]]]), HEAD),
        run=SimpleNamespace(seed=0),
        means=lambda values: means(values.numpy(), 0),
    )
    assert decoder.effects(fit)["ace_off_data"] == approx([0.35 / (0.35 + 0.1125)])
    fit.train = DATA
    assert decoder.effects(fit)["ace_off_data"] == [0]


def test_resample_ablation_takes_each_score_from_the_donor():
    # The surrogate says .75, .25, .9, .75. Every donor has the odds 3 and 3.
    donors = DATA.select(T([2, 2, 2, 2]))
    effects = measure_effects(Axes(torch.eye(4)[:2]), HEAD, DATA, donors)
    first, second = [0.25, 0.65, 0, 0], [27 / 28 - 0.75, 0, 0, 0.15]
    assert effects.ice == approx({0: sum(first) / 4, 1: sum(second) / 4})


def test_a_concept_with_a_constant_score_has_no_resampled_effect():
    head, rows = SumHead(T([[0.0, 0], [1, 1]])), T([[[2.0, -4]], [[2, 1]]])
    data, concepts = activations(rows, head), Axes(torch.eye(2))
    assert measure_effects(concepts, head, data).ice[0] > 0.1
    resampled = measure_effects(concepts, head, data, data.select(T([1, 0]))).ice
    assert resampled[0] == 0 < resampled[1]


def test_a_shorter_donor_is_repeated_over_the_positions():
    head = SumHead(T([[0.0], [1]]))
    data = activations([T([[1.0], [1], [1]]), T([[-1.0]])], head)
    donors = activations([T([[2.0], [-3]]), T([[0.0], [5], [5], [5]])], head)
    change = measure_effects(Axes(torch.eye(1)), head, data, donors).change[0]
    before, after = T([3.0, -1]).sigmoid(), T([2.0 - 3 + 2, 0]).sigmoid()
    assert change.tolist() == approx((after - before).abs().tolist())


def test_several_labels_are_averaged():
    head = SumHead(torch.eye(2), Task.MULTI_LABEL)
    data = activations(T([[3, 3], [1 / 3, 1 / 3]]).log()[:, None], head)
    effects = measure_effects(Axes(torch.eye(2)[:1]), head, data)
    assert (effects.racc, effects.ace, effects.delta_acc) == approx((0.75, 0.125, 0.25))


def test_padding_changes_no_measure():
    shares = [T([1.0]), T([0.5, 0.5]), T([0.2, 0.3, 0.5]), T([1.0])]
    spread = activations(
        [s[:, None] * row for s, row in zip(shares, ODDS.log(), strict=True)], HEAD
    )
    concepts = Axes(torch.eye(4))
    assert measure_effects(concepts, HEAD, spread).ice == approx(
        measure_effects(concepts, HEAD, DATA).ice
    )


def test_an_unused_concept_is_pruned_and_excluded_from_the_mean():
    pruned = drop_unused(Axes(torch.eye(4)), HEAD, DATA)
    assert (pruned.dropped, pruned.explained) == ([3], [0, 1, 2])
    assert (pruned.encode(DATA.values)[:, 3] == 0).all()
    whole = measure_effects(pruned.whole, HEAD, DATA)
    assert measure_effects(pruned, HEAD, DATA).ace == approx(whole.ace * 4 / 3)


@pytest.mark.parametrize(
    ("measure", "basis", "reason"),
    [
        (drop_unused, torch.eye(4)[3:], "no concept has any effect"),
        (measure_effects, torch.eye(4)[3:], "one prediction for every input"),
        (drop_unused, torch.full((2, 4), torch.nan), "NaN"),
        (measure_effects, torch.full((2, 4), torch.nan), "NaN"),
    ],
)
def test_collapse_and_nan_are_failures(measure, basis, reason):
    with pytest.raises(MethodFailedError, match=reason):
        measure(Axes(basis), HEAD, DATA)


def test_completeness_is_the_share_of_accuracy_above_chance():
    concepts = Pruned(Axes(torch.eye(4)), [3])
    worth = partial(completeness, concepts, HEAD, DATA, T([1, 0, 1, 0]), 0.5)
    assert worth([frozenset(), frozenset({0}), frozenset({0, 2})]) == [0, 0.5, 1]
    assert sum(shapley_values([0, 1, 2], worth, 0).values()) == approx(1)


def test_completeness_is_undefined_for_a_model_at_chance():
    worth = partial(completeness, Axes(torch.eye(4)), HEAD, DATA, T([1, 1, 1, 1]), 0.5)
    assert shapley_values([0, 1], worth, 0) is None


@pytest.mark.parametrize(("players", "tolerance"), [(3, 1e-12), (12, 0.12)])
def test_shapley_values_of_the_glove_game(players, tolerance):
    def worth(coalitions):
        return [float(0 in one and bool(one & {1, 2})) for one in coalitions]

    values = list(shapley_values(range(players), worth, 0).values())
    assert values[:3] == approx([2 / 3, 1 / 6, 1 / 6], abs=tolerance)
    assert values[3:] == [0] * (players - 3)


def test_coherence_from_counts():
    corpus = [["cat", "dog"], ["cat", "dog"], ["cat", "oil"], ["oil", "gas"]] * 30
    pets, mixed, short = coherence([["cat", "dog", "new"], ["cat", "oil"], ["cat"]], corpus, 0)
    assert pets["c_uci"] == approx(log(0.5 / (0.75 * 0.5)))
    assert pets["c_npmi"] == approx(log(0.5 / (0.75 * 0.5)) / -log(0.5))
    assert mixed["c_uci"] == approx(log(0.25 / (0.75 * 0.5)))
    assert pets["c_v"] > mixed["c_v"]
    assert short is None
    assert coherence([["cat", "dog"]], corpus, 0) == [approx(pets)]


def test_word2vec_coherence_separates_a_topic_from_a_mixture():
    generator = torch.Generator().manual_seed(0)
    corpus = [
        [f"{topic}{word}" for word in torch.randint(200, (12,), generator=generator).tolist()]
        for topic in "abcd" * 800
    ]
    pure, mixed = coherence([["a1", "a2", "a3"], ["a1", "b2", "c3"]], corpus, 0)
    assert pure["c_w2v"] > mixed["c_w2v"] + 0.15


def test_ci_is_scored_on_the_union_of_rationales():
    text = Rationale("a b c d e", [[0], [0, 2]])
    # The last word was cut off. The marked words rank first and third.
    assert match_scores([text], [[1.0, 0.6, 0.4, 0.0]]) == approx(
        {"ci": 0.7, "ci_other": 0.2, "average_precision": (1 + 2 / 3) / 2}
    )


def test_highlighting_every_word_gains_nothing():
    scores = match_scores([Rationale("a b c d e", [[0, 2]])], [[1.0] * 5])
    assert scores == approx({"ci": 1, "ci_other": 1, "average_precision": 0.4})


def test_kappa():
    assert kappa([Rationale("a b c d e", [[0, 1], [0, 2]])]) == approx((0.6 - 0.52) / (1 - 0.52))
    assert kappa([Rationale("a b c", [[0]])]) is None
