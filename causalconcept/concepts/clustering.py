"""Weighted k-means on unit vectors."""

import warnings

import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from torch.nn.functional import normalize, one_hot

_FIRST_ROUNDS, _LAST_ROUNDS = 15, 10


def cluster_directions(
    points: Tensor, weights: Tensor, count: int, expansion: int, seed: int
) -> Tensor:
    """`[clusters, points]`: each member's share of all the weight. No cluster is empty.

    Starting from `expansion` times as many clusters and merging them keeps a small, far cluster
    that k-means alone often misses.
    """
    weights = weights / weights.sum()
    first = min(expansion * count, int(weights.count_nonzero()))
    kmeans = KMeans(first, max_iter=_FIRST_ROUNDS, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # Points that differ only by rounding leave some clusters empty, and `_members` drops those.
        labels = kmeans.fit_predict(points.cpu().numpy(), sample_weight=weights.cpu().numpy())
    sums = _members(torch.tensor(labels, device=points.device).long(), weights) @ points
    while len(sums) > count:
        sums = _merge_cheapest(sums)
    for _ in range(_LAST_ROUNDS):
        members = _members((points @ normalize(sums).T).argmax(1), weights)
        sums = members @ points
    return members


def _members(labels: Tensor, weights: Tensor) -> Tensor:
    members = one_hot(labels).T * weights
    return members[members.any(1)]


def _merge_cheapest(sums: Tensor) -> Tensor:
    """The length of a cluster's sum is its members' weighted cosine with its centre."""
    first, second = torch.triu_indices(len(sums), len(sums), 1, device=sums.device)
    lengths, joined = sums.norm(dim=1), sums[first] + sums[second]
    pair = (lengths[first] + lengths[second] - joined.norm(dim=1)).argmin()
    places = torch.arange(len(sums), device=sums.device)
    return torch.cat([sums[(places != first[pair]) & (places != second[pair])], joined[pair, None]])
