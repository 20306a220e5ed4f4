"""Weighted spherical k-means."""

import warnings

import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from torch.nn.functional import normalize, one_hot

_KMEANS_ITERATIONS, _REFINE_ITERATIONS = 15, 10


def cluster_directions(
    points: Tensor, weights: Tensor, count: int, expansion: int, seed: int
) -> Tensor:
    """Cluster unit vectors by weighted k-means, agglomerative merging and spherical k-means.

    Over-clustering and then merging keeps a small, distant cluster that k-means alone often misses.

    Args:
        points: Unit vectors `[points, width]`.
        weights: The sample weights, `[points]`.
        count: The most clusters to return.
        expansion: k-means starts with this many times `count` clusters.
        seed: Seeds k-means.

    Returns:
        `[clusters, points]`: each point's normalized weight in its cluster's row, and 0 elsewhere.
        No cluster is empty.
    """
    weights = weights / weights.sum()
    first = min(expansion * count, int(weights.count_nonzero()))
    kmeans = KMeans(first, max_iter=_KMEANS_ITERATIONS, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # Points that differ only by rounding leave some clusters empty, and `_members` drops those.
        labels = kmeans.fit_predict(points.cpu().numpy(), sample_weight=weights.cpu().numpy())
    sums = _members(torch.tensor(labels, device=points.device).long(), weights) @ points
    while len(sums) > count:
        sums = _merge_cheapest(sums)
    for _ in range(_REFINE_ITERATIONS):
        members = _members((points @ normalize(sums).T).argmax(1), weights)
        sums = members @ points
    return members


def _members(labels: Tensor, weights: Tensor) -> Tensor:
    members = one_hot(labels).T * weights
    return members[members.any(1)]


def _merge_cheapest(sums: Tensor) -> Tensor:
    """Merge the two clusters that lose least: ‖sum‖ is the weighted cosine with the centroid."""
    first, second = torch.triu_indices(len(sums), len(sums), 1, device=sums.device)
    lengths, joined = sums.norm(dim=1), sums[first] + sums[second]
    pair = (lengths[first] + lengths[second] - joined.norm(dim=1)).argmin()
    index = torch.arange(len(sums), device=sums.device)
    return torch.cat([sums[(index != first[pair]) & (index != second[pair])], joined[pair, None]])
