"""Step 3: the graph as a few chunks of tokens that belong together."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from causalconcept.errors import InputError, check_whole
from causalconcept.socrat.cut import CutProblem, Labels, is_cut
from causalconcept.socrat.graph import Graph
from causalconcept.socrat.program import solve
from causalconcept.socrat.search import search

TOKENS_PER_CHUNK = 3
GAMMA = 2.0
TIME_LIMIT = 0.5
# Edges times chunks. Beyond this HiGHS needs more than seconds merely to start.
LARGEST_PROGRAM = 20_000
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Chunk:
    input: list[int]
    output: list[int]
    weight: float  # of the edges inside it
    lost: float  # of the edges that were cut from it


@dataclass(frozen=True)
class Selection:
    chunks: list[Chunk]  # those that lose least come first
    cost: float
    bound: float  # no partition costs less
    gap: float  # their difference, as a share of the larger; 0 proves that this is the best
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
    """Run the heuristic and the solver, and keep the better partition.

    Γ is the number of cut edges that may be heavier than estimated by their uncertainty.
    Negative weights count as 0, unless `signed` lets the partition gain by cutting them.
    """
    check_selection(n_chunks, gamma, time_limit, node_limit)
    problem = pose(graph, n_chunks, gamma, signed)
    labels, found_by, bound = search(problem), "heuristic", problem.lower_bound()
    small = problem.weights.size * problem.parts <= LARGEST_PROGRAM
    if time_limit != 0 and node_limit != 0 and (small or time_limit is None):
        solved, proven = solve(problem, time_limit, node_limit)
        bound = max(bound, proven)
        if solved and problem.cost(solved) < problem.cost(labels) - _ROUNDING:
            labels, found_by = solved, "solver"
    cost = problem.cost(labels)
    bound = cost if bound > cost - _ROUNDING else bound
    gap = (cost - bound) / max(abs(cost), abs(bound)) if bound < cost else 0.0
    chunks = _ranked(problem, labels)
    return Selection(chunks, round(cost, 6), round(bound, 6), round(gap, 6), found_by)


def check_selection(
    n_chunks: int | None, gamma: float, time_limit: float | None, node_limit: int | None
) -> None:
    check_whole("number of chunks", n_chunks, 1)
    check_whole("node limit", node_limit, 0)
    for name, value in (("gamma", gamma), ("time limit", time_limit or 0)):
        if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise InputError(f"The {name} cannot be {value!r}; give a number of 0 or more.")


def pose(graph: Graph, n_chunks: int | None, gamma: float, signed: bool) -> CutProblem:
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
            round(float(problem.weights[touched & one].sum()), 6) for one in (~cut, cut)
        )
        places = (np.flatnonzero(side).tolist() for side in (inputs, outputs))
        chunks.append(Chunk(next(places), next(places), weight, lost))
    return sorted(chunks, key=lambda chunk: (chunk.lost, chunk.input))
