"""The partitioning problem as a mixed-integer linear program (MILP), solved by HiGHS."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from causalconcept.socrat.min_cut import CutProblem, Labels

Term = tuple[float | np.ndarray, np.ndarray]


def solve(
    problem: CutProblem, time_limit: float | None, node_limit: int | None
) -> tuple[Labels | None, float]:
    """Return the best partition found within the limits, if any, and a lower bound on the cost.

    The inner maximum of the slides' Eq. 2 is replaced by its dual (Bertsimas and Sim, 2004): Γ
    times a level, plus each cut edge's uncertainty above that level.
    """
    (n, m), parts = problem.weights.shape, problem.parts
    ends = np.cumsum([n * parts, m * parts, n * m, n * m, 1])
    blocks = np.split(np.arange(ends[-1]), ends[:-1])
    inputs, outputs = blocks[0].reshape(n, parts), blocks[1].reshape(m, parts)
    cut, excess, level = blocks[2].reshape(n, m), blocks[3].reshape(n, m), blocks[4]
    rows = _Constraints(ends[-1])
    for side, largest in zip((inputs, outputs), problem.largest, strict=True):
        rows.add([(1, part) for part in side.T], 1, 1)
        rows.add([(1, token) for token in side], 1, largest)
    source, target, edge = np.broadcast_arrays(inputs[:, None], outputs, cut[..., None])
    rows.add([(1, edge), (-1, source), (1, target)], 0)
    rows.add([(1, edge), (1, source), (-1, target)], 0)
    # Otherwise the solver would collect a negative weight without cutting its edge.
    negative = problem.weights < 0
    rows.add([(1, variables[negative]) for variables in (edge, source, target)], 0, 2)
    rows.add([(1, excess), (1, level), (-problem.uncertainty, cut)], 0)
    # Valid inequalities: redundant for integer solutions, but they tighten the LP relaxation.
    rows.add([(1, column) for column in cut.T], m - problem.largest[1], m - 1)
    rows.add([(1, row) for row in cut], n - problem.largest[0], n - 1)

    cost, upper = np.zeros(ends[-1]), np.ones(ends[-1])
    cost[cut], cost[excess], cost[level] = problem.weights, 1, problem.gamma
    upper[ends[2] :] = np.inf
    # Symmetry breaking: parts are numbered in the order of their first input token.
    upper[inputs] = np.tri(n, parts)
    limits = {"time_limit": time_limit, "node_limit": node_limit, "mip_rel_gap": 0}
    result = milp(
        cost,
        integrality=np.arange(ends[-1]) < ends[1],
        bounds=Bounds(0, upper),
        constraints=rows.constraints,
        options={name: value for name, value in limits.items() if value is not None},
    )
    if result.x is None:
        return None, -np.inf
    return (result.x[inputs].argmax(1), result.x[outputs].argmax(1)), result.mip_dual_bound


class _Constraints:
    def __init__(self, variables: int) -> None:
        self.variables = variables
        self.constraints: list[LinearConstraint] = []

    def add(self, terms: list[Term], low: float, high: float = np.inf) -> None:
        """Add low ≤ Σ factor × variable ≤ high for each element of the broadcast `terms`."""
        arrays = np.broadcast_arrays(*(part for term in terms for part in term))
        factors, columns = (np.concatenate(arrays[start::2], axis=None) for start in (0, 1))
        if count := arrays[0].size:
            coordinates = (np.tile(np.arange(count), len(terms)), columns)
            matrix = sparse.csr_array((factors.astype(float), coordinates), (count, self.variables))
            self.constraints.append(LinearConstraint(matrix, low, high))
