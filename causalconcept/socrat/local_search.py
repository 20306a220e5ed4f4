"""A fast heuristic for the cut: place each side in turn, as well as the other side allows."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from causalconcept.socrat.min_cut import CutProblem, Labels, is_cut

RESTARTS = 12
KICKS = 25


def search(problem: CutProblem) -> Labels:
    """Find a cheap cut by local search. The starts are seeded, so a graph has one answer."""
    generator = np.random.default_rng(0)
    found = []
    for _ in range(RESTARTS):
        start = generator.permutation(len(problem.weights)) % problem.parts
        best = _local_search(problem, start)
        for _ in range(KICKS):
            kicked = best[1][0].copy()
            moved = generator.integers(len(kicked), size=3)
            kicked[moved] = generator.integers(problem.parts, size=3)
            best = min(_local_search(problem, kicked), best, key=lambda result: result[0])
        found.append(best)
    return min(found, key=lambda result: result[0])[1]


def _local_search(problem: CutProblem, inputs: np.ndarray) -> tuple[float, Labels]:
    """Improve a cut until it gains nothing. `inputs` need not keep to the parts' sizes."""
    costs, best = problem.weights, (np.inf, (inputs, inputs))
    while True:
        outputs = _place(costs.T, inputs, problem.parts, problem.largest[1])
        inputs = _place(costs, outputs, problem.parts, problem.largest[0])
        cost = problem.cost((inputs, outputs))
        if cost >= best[0]:
            return best
        best = cost, (inputs, outputs)
        # With the dual's level held fixed, the robust cost is a plain sum over the cut edges.
        doubts = np.sort(problem.uncertainty[is_cut(best[1])])[::-1]
        level = doubts[int(problem.gamma)] if problem.gamma < len(doubts) else 0
        costs = problem.weights + (problem.uncertainty - level).clip(0)


def _place(costs: np.ndarray, others: np.ndarray, parts: int, largest: int) -> np.ndarray:
    """The best parts for the rows' tokens, given those of the columns': an assignment to seats."""
    kept = np.tile(costs @ np.eye(parts)[others], largest)
    # A part's first seat pays more than any edge, so that no part stays empty.
    kept[:, :parts] += 2 * np.abs(kept).max() + 1
    return linear_sum_assignment(kept, maximize=True)[1] % parts
