"""SOCRAT's tokens, regression and partition, each against an answer found another way."""

from itertools import combinations, product

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize

from causalconcept import InputError
from causalconcept.socrat import Graph, select_chunks
from causalconcept.socrat.milp import solve
from causalconcept.socrat.regression import INTERCEPT_DEVIATION, regress
from causalconcept.socrat.selection import build_problem
from causalconcept.socrat.tokens import presence, tokenize


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't pay $3.50, O.K.?", "Don't|pay|$|3.50|,|O|.|K|.|?"),
        ("Peux-tu boire l’eau\u202f?", "Peux|-|tu|boire|l’|eau|?"),
        ("'cafe\u0301' अच्छा 好吃", "'|cafe\u0301|'|अच्छा|好|吃"),
        ("ok👍🏽👩\u200d🔬", "ok|👍🏽|👩\u200d🔬"),
    ],
)
def test_tokens_keep_every_character(text, words):
    assert tokenize(text).words == words.split("|")


def test_a_replaced_token_does_not_merge_with_its_neighbours():
    tokens = tokenize("Yes, well-known.")
    assert tokens.replaced({1: "and", 3: "un", 5: "now"}) == "Yes and well un known now"
    assert tokens.replaced({0: "", 2: ""}) == ", -known."


def test_presence_tells_which_copy_was_lost_and_lets_words_move():
    assert presence("banana", ["bonana", "banano"], "character").tolist() == [
        [1, 0, 1, 1, 1, 1],
        [1, 1, 1, 1, 1, 0],
    ]
    assert presence("abc", ["bxc"], "character").tolist() == [[0, 1, 1]]
    assert presence("the cat bit the dog", ["Dog a cat bit the"], "word").tolist() == [
        [0, 1, 1, 1, 1]
    ]


def test_the_regression_finds_the_posteriors_mode_and_curvature():
    generator = np.random.default_rng(0)
    features, target = generator.random((60, 3)) < 0.7, generator.random(60)
    design = np.column_stack([features - features.mean(0), np.ones(60)])

    def loss(weights):
        p = 1 / (1 + np.exp(-design @ weights))
        prior = ((weights / [1, 1, 1, INTERCEPT_DEVIATION]) ** 2).sum() / 2
        return prior - (target * np.log(p) + (1 - target) * np.log(1 - p)).sum()

    mode, steps = minimize(loss, np.zeros(4)).x, 1e-3 * np.eye(4)
    hessian = [
        [loss(mode + a + b) - loss(mode + a) - loss(mode + b) + loss(mode) for a in steps]
        for b in steps
    ]
    means, deviations = regress(features, target[:, None])
    assert means[:, 0] == approx(mode[:3], abs=1e-4)
    assert deviations[:, 0] == approx(np.diag(np.linalg.inv(hessian))[:3] ** 0.5 * 1e-3, rel=1e-2)


def test_what_never_changes_gets_no_weight_and_keeps_the_priors_uncertainty():
    changed = np.arange(40) % 4 > 0
    means, deviations = regress(*[np.column_stack([changed, np.ones(40)])] * 2)
    assert means[0, 0] > 2
    assert [means[1, 0], means[0, 1], deviations[1, 0]] == approx([0, 0, 1], abs=1e-7)


def graph_of(weights, uncertainty):
    n, m = np.shape(weights)
    return Graph(["x"] * n, ["y"] * m, np.array(weights, float), np.array(uncertainty, float))


def equation_2(graph, inputs, outputs, gamma):
    """As the slides write it, with the maximum taken over every set of edges."""
    cut = [(i, j) for i, a in enumerate(inputs) for j, b in enumerate(outputs) if a != b]
    doubts, whole = [graph.uncertainty[edge] for edge in cut], int(gamma)
    worst = max(
        sum(some) - (1 - gamma + whole) * min(some) for some in combinations(doubts, whole + 1)
    )
    return sum(graph.weights[edge] for edge in cut) + worst


def assignments(size, parts, largest):
    every = product(range(parts), repeat=size)
    return [one for one in every if all(1 <= one.count(k) <= largest for k in range(parts))]


@pytest.mark.slow
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(("n", "m", "parts", "gamma"), [(4, 4, 2, 0), (6, 3, 2, 1.5), (4, 4, 3, 1)])
def test_the_partition_equals_brute_force(n, m, parts, gamma, signed):
    generator = np.random.default_rng([n, m, parts])
    for _ in range(3):
        weights = generator.normal(size=(n, m))
        given = graph_of(weights, generator.random((n, m)))
        graph = given if signed else graph_of(weights.clip(0), given.uncertainty)
        problem = build_problem(given, parts, gamma, signed)
        sides = map(assignments, (n, m), (parts, parts), problem.largest)
        best = min(equation_2(graph, *labels, gamma) for labels in product(*sides))
        # The solver alone, as the heuristic would hide a fault in the program.
        labels, bound = solve(problem, None, None)
        assert [equation_2(graph, *labels, gamma), bound] == approx([best, best], abs=1e-5)
        both = select_chunks(given, parts, gamma=gamma, signed=signed, time_limit=None)
        assert (both.cost, both.gap) == (approx(best, abs=1e-5), 0)
        alone = select_chunks(given, parts, gamma=gamma, signed=signed, time_limit=0)
        assert alone.cost == approx(best, abs=1e-5) and alone.bound <= best + 1e-5


def test_gamma_keeps_a_light_but_uncertain_edge_uncut():
    graph = graph_of([[1, 0.8], [0.8, 1]], [[0.1, 1], [1, 0.1]])

    def pairs(gamma):
        return {(*one.input, *one.output) for one in select_chunks(graph, 2, gamma=gamma).chunks}

    assert pairs(0) == pairs(0.4) == {(0, 0), (1, 1)}
    assert pairs(0.5) == pairs(2) == {(0, 1), (1, 0)}


def test_chunks_are_ranked_by_what_their_cut_loses():
    graph = graph_of([[5, 1, 0], [0.5, 5, 0.25], [0, 0, 4]], np.zeros((3, 3)))
    chunks = select_chunks(graph, 3).chunks
    assert [(one.input, one.weight, one.lost) for one in chunks] == [
        ([2], 4, 0.25),
        ([0], 5, 1.5),
        ([1], 5, 1.75),
    ]


def test_a_node_limit_leaves_a_gap_and_gives_the_same_answer_again():
    generator = np.random.default_rng(0)
    graph = graph_of(generator.normal(size=(9, 9)), generator.random((9, 9)))
    first, again = (select_chunks(graph, 3, time_limit=None, node_limit=1) for _ in range(2))
    assert first == again
    assert first.bound < first.cost and 0 < first.gap < 1
    assert sorted(place for one in first.chunks for place in one.output) == list(range(9))


def test_one_token_makes_one_chunk():
    (chunk,) = select_chunks(graph_of([[1, -2, 3]], [[1, 1, 1]]), 5).chunks
    assert (chunk.input, chunk.output, chunk.lost) == ([0], [0, 1, 2], 0)


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ([[np.nan]], {}, "do not fit"),
        ([[1]], {"gamma": -1}, "gamma cannot be -1"),
        ([[1]], {"n_chunks": 0}, "number of chunks"),
        ([[1]], {"time_limit": float("nan")}, "time limit"),
    ],
)
def test_a_graph_or_setting_that_cannot_be_cut_is_refused(weights, options, message):
    with pytest.raises(InputError, match=message):
        select_chunks(graph_of(weights, [[1]]), **options)
