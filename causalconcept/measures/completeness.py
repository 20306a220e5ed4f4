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
SAMPLED_ORDERS = 100

Coalition = frozenset[int]


def completeness(
    concepts: Concepts,
    head: Head,
    data: Activations,
    labels: Tensor,
    chance: float,
    coalitions: Sequence[Coalition],
) -> list[float] | None:
    """With only each coalition's concepts: accuracy above `chance`, as a share of the model's.

    None if the model itself is no better than chance. The decoder is not trained again.
    """
    labels = labels.to(data.device)
    model_gain = head.task.accuracy(data.probabilities, labels) - chance
    if model_gain <= 0:
        return None
    removals = [sorted(set(concepts.explained) - coalition) for coalition in coalitions]
    _, outputs = surrogate_probabilities(concepts, head, data, removals)
    return [(head.task.accuracy(output, labels) - chance) / model_gain for output in outputs]


def shapley_values(
    players: Sequence[int], worth: Callable[[list[Coalition]], list[float] | None], seed: int
) -> dict[int, float] | None:
    """Exact for up to ten players, and from sampled orders for more."""
    count = len(players)
    if count <= EXACT_UP_TO:
        joins = [
            (player, frozenset(before), 1 / (count * comb(count - 1, size)))
            for player in players
            for size in range(count)
            for before in combinations(set(players) - {player}, size)
        ]
    else:
        random = Random(seed)
        orders = [random.sample(players, count) for _ in range(SAMPLED_ORDERS)]
        joins = [
            (player, frozenset(order[:place]), 1 / SAMPLED_ORDERS)
            for order in orders
            for place, player in enumerate(order)
        ]
    coalitions = list({side for player, before, _ in joins for side in (before, before | {player})})
    if (worths := worth(coalitions)) is None:
        return None
    known = dict(zip(coalitions, worths, strict=True))
    values = dict.fromkeys(players, 0.0)
    for player, before, weight in joins:
        values[player] += weight * (known[before | {player}] - known[before])
    return values
