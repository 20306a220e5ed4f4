"""Step 3: partitioning the dependency graph into chunks."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from causalconcept.errors import InputError, check_integer
from causalconcept.socrat.graph import Graph
from causalconcept.socrat.local_search import search
from causalconcept.socrat.milp import solve
from causalconcept.socrat.min_cut import CutProblem, Labels, is_cut

TOKENS_PER_CHUNK = 3
GAMMA = 2.0
TIME_LIMIT = 0.5
# In edges × chunks. Beyond this, HiGHS takes many seconds just to start.
LARGEST_MILP = 20_000
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Chunk:
    """Input and output tokens that belong together.

    Attributes:
        input: Their indices in `Graph.input`.
        output: Their indices in `Graph.output`.
        weight: The weight of the edges inside the chunk.
        lost: The weight of the edges that were cut from it.
    """

    input: list[int]
    output: list[int]
    weight: float
    lost: float


@dataclass(frozen=True)
class Selection:
    """A graph's partition into chunks.

    Attributes:
        chunks: The chunks, in ascending order of `lost`.
        cost: The weight of the cut edges, with the Γ most uncertain ones made heavier.
        bound: A lower bound on the cost of any partition.
        gap: The relative optimality gap; 0 proves that the partition is optimal.
        found_by: "heuristic" or "solver".
    """

    chunks: list[Chunk]
    cost: float
    bound: float
    gap: float
    found_by: str


def select_chunks(
    graph: Graph,
    n_chunks: int | None = None,
    *,
    gamma: float = GAMMA,
    signed: bool = False,
    time_limit: float | None = TIME_LIMIT,
    node_limit: int | None = None,
) -> Selection:
    """Partition a graph by robust minimum cut (step 3), with local search and a MILP solver.

    Args:
        graph: As from `estimate_graph`.
        n_chunks: How many chunks; by default one for every three tokens of the shorter side.
        signed: Let the partition gain by cutting negative weights, which otherwise count as 0.
        gamma: Γ, the robustness budget: how many cut edges count one standard deviation heavier.
        time_limit: Seconds for the exact solver: 0 for the heuristic alone, None for no limit.
        node_limit: The most branch-and-bound nodes. With `time_limit=None`, results repeat exactly.
    """
    check_selection(n_chunks, gamma, time_limit, node_limit)
    problem = build_problem(graph, n_chunks, gamma, signed)
    labels, found_by, bound = search(problem), "heuristic", problem.lower_bound()
    small = problem.weights.size * problem.parts <= LARGEST_MILP
    if time_limit != 0 and node_limit != 0 and (small or time_limit is None):
        solved, proven = solve(problem, time_limit, node_limit)
        bound = max(bound, proven)
        if solved and problem.cost(solved) < problem.cost(labels) - _TOLERANCE:
            labels, found_by = solved, "solver"
    cost = problem.cost(labels)
    bound = cost if bound > cost - _TOLERANCE else bound
    gap = (cost - bound) / max(abs(cost), abs(bound)) if bound < cost else 0.0
    chunks = _ranked(problem, labels)
    return Selection(chunks, round(cost, 6), round(bound, 6), round(gap, 6), found_by)


def check_selection(
    n_chunks: int | None, gamma: float, time_limit: float | None, node_limit: int | None
) -> None:
    """Validate the options of `select_chunks`.

    Args:
        n_chunks: The number of chunks, or None.
        gamma: Γ, the robustness budget.
        time_limit: The solver's time limit in seconds, or None.
        node_limit: Its limit on branch-and-bound nodes, or None.
    """
    check_integer("number of chunks", n_chunks, 1)
    check_integer("node limit", node_limit, 0)
    for name, value in (("gamma", gamma), ("time limit", time_limit or 0)):
        if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise InputError(f"The {name} cannot be {value!r}; give a number of 0 or more.")


def build_problem(graph: Graph, n_chunks: int | None, gamma: float, signed: bool) -> CutProblem:
    """Validate the graph, and choose the number of parts and their size limits."""
    weights, uncertainty = np.asarray(graph.weights, float), np.asarray(graph.uncertainty, float)
    shape = (len(graph.input), len(graph.output))
    usable = np.isfinite(weights).all() and np.isfinite(uncertainty).all()
    if not (weights.shape == uncertainty.shape == shape and usable and weights.size):
        raise InputError(
            "The graph's weights or uncertainty do not fit it; give a number for each pair of an "
            "input and an output token."
        )
    if (uncertainty < 0).any():
        raise InputError("The graph has a negative uncertainty; give standard deviations.")
    parts = min(n_chunks or max(2, round(min(shape) / TOKENS_PER_CHUNK)), *shape)
    # Without an upper bound, nearly everything would land in one part.
    n, m = (min(math.ceil(size / parts) + 1, size - parts + 1) for size in shape)
    return CutProblem(weights if signed else weights.clip(0), uncertainty, parts, (n, m), gamma)


def _ranked(problem: CutProblem, labels: Labels) -> list[Chunk]:
    chunks, cut = [], is_cut(labels)
    for part in range(problem.parts):
        inputs, outputs = (side == part for side in labels)
        touched = inputs[:, None] | outputs
        weight, lost = (
            round(float(problem.weights[touched & edges].sum()), 6) for edges in (~cut, cut)
        )
        indices = (np.flatnonzero(side).tolist() for side in (inputs, outputs))
        chunks.append(Chunk(next(indices), next(indices), weight, lost))
    return sorted(chunks, key=lambda chunk: (chunk.lost, chunk.input))
