"""A fast heuristic for the partition: iterated local search by alternating assignment."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from causalconcept.socrat.min_cut import CutProblem, Labels, is_cut

RESTARTS = 12
KICKS = 25


def search(problem: CutProblem) -> Labels:
    """Find a low-cost partition. The seed is fixed, so the result is deterministic."""
    rng = np.random.default_rng(0)
    found = []
    for _ in range(RESTARTS):
        start = rng.permutation(len(problem.weights)) % problem.parts
        best = _local_search(problem, start)
        for _ in range(KICKS):
            kicked = best[1][0].copy()
            moved = rng.integers(len(kicked), size=3)
            kicked[moved] = rng.integers(problem.parts, size=3)
            best = min(_local_search(problem, kicked), best, key=lambda result: result[0])
        found.append(best)
    return min(found, key=lambda result: result[0])[1]


def _local_search(problem: CutProblem, inputs: np.ndarray) -> tuple[float, Labels]:
    """Alternate until the cost stops falling. The initial `inputs` may violate the size limits."""
    costs, best = problem.weights, (np.inf, (inputs, inputs))
    while True:
        outputs = _assign(costs.T, inputs, problem.parts, problem.largest[1])
        inputs = _assign(costs, outputs, problem.parts, problem.largest[0])
        cost = problem.cost((inputs, outputs))
        if cost >= best[0]:
            return best
        best = cost, (inputs, outputs)
        # With the dual's level held fixed, the robust cost is a plain sum over the cut edges.
        deviations = np.sort(problem.uncertainty[is_cut(best[1])])[::-1]
        level = deviations[int(problem.gamma)] if problem.gamma < len(deviations) else 0
        costs = problem.weights + (problem.uncertainty - level).clip(0)


def _assign(costs: np.ndarray, others: np.ndarray, parts: int, largest: int) -> np.ndarray:
    """Assign the row tokens to parts optimally, given the columns', with `largest` slots a part."""
    kept = np.tile(costs @ np.eye(parts)[others], largest)
    # A part's first slot gets a bonus larger than any edge, so that no part stays empty.
    kept[:, :parts] += 2 * np.abs(kept).max() + 1
    return linear_sum_assignment(kept, maximize=True)[1] % parts
