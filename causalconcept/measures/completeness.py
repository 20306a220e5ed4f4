"""Completeness and its Shapley values (Yeh et al., 2020). Not in the CausalConcept paper."""

from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb
from random import Random

from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Concepts
from causalconcept.measures.effects import surrogate_probabilities
from causalconcept.models.split import Head

EXACT_UP_TO = 10
SAMPLED_PERMUTATIONS = 100

Coalition = frozenset[int]


def completeness(
    concepts: Concepts,
    head: Head,
    data: Activations,
    labels: Tensor,
    chance_accuracy: float,
    coalitions: Sequence[Coalition],
) -> list[float] | None:
    """Return each coalition's completeness: (its accuracy − chance) / (the model's − chance).

    The concepts outside the coalition are zero-ablated, and the decoder is not retrained.

    Args:
        concepts: The fitted concepts.
        head: ψ.
        data: The test activations.
        labels: Their true labels.
        chance_accuracy: The accuracy of guessing.
        coalitions: Sets of concepts to keep.

    Returns:
        A value for each coalition, or None if the model is no better than chance.
    """
    labels = labels.to(data.device)
    model_gain = head.task.accuracy(data.probabilities, labels) - chance_accuracy
    if model_gain <= 0:
        return None
    removals = [sorted(set(concepts.explained) - coalition) for coalition in coalitions]
    _, outputs = surrogate_probabilities(concepts, head, data, removals)
    return [
        (head.task.accuracy(output, labels) - chance_accuracy) / model_gain for output in outputs
    ]


def shapley_values(
    players: Sequence[int], worth: Callable[[list[Coalition]], list[float] | None], seed: int
) -> dict[int, float] | None:
    """Compute Shapley values: exactly for up to ten players, and by Monte Carlo for more.

    Args:
        players: The concepts' indices.
        worth: The value function, for a list of coalitions. If it returns None, so does this.
        seed: Seeds the permutations.
    """
    count = len(players)
    if count <= EXACT_UP_TO:
        marginals = [
            (player, frozenset(before), 1 / (count * comb(count - 1, size)))
            for player in players
            for size in range(count)
            for before in combinations(set(players) - {player}, size)
        ]
    else:
        rng = Random(seed)
        permutations = [rng.sample(players, count) for _ in range(SAMPLED_PERMUTATIONS)]
        marginals = [
            (player, frozenset(order[:position]), 1 / SAMPLED_PERMUTATIONS)
            for order in permutations
            for position, player in enumerate(order)
        ]
    coalitions = list(
        {side for player, before, _ in marginals for side in (before, before | {player})}
    )
    if (payoffs := worth(coalitions)) is None:
        return None
    known = dict(zip(coalitions, payoffs, strict=True))
    values = dict.fromkeys(players, 0.0)
    for player, before, weight in marginals:
        values[player] += weight * (known[before | {player}] - known[before])
    return values
