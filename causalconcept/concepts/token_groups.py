"""Knockout's candidate concepts on text: hierarchical clusters of the important tokens."""

import torch
from scipy.cluster.hierarchy import linkage
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize, one_hot

from causalconcept.concepts.clustering import cluster_directions
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.positions import Positions, rarity

# A class's group also takes in weaker tokens, as they decide once the strong ones are ablated.
_EVIDENCE = 0.1
_WEIGHT_DECAY, _PROBE_ITERATIONS = 3e-5, 40


def candidate_gates(
    positions: Positions, predicted: Tensor, leaves: int, relied: float, seed: int
) -> Gates:
    """Fit a gate for each node of a token hierarchy, and one for each class's important tokens.

    Args:
        positions: The tokens' activations and gradients.
        predicted: The model's prediction for each example.
        leaves: The number of clusters at the bottom of the hierarchy.
        relied: A token is clustered if its importance is at least this fraction of the highest in
            its text.
        seed: Seeds the clustering.
    """
    features = (positions.values - positions.mean) @ positions.transform
    points, example_index = normalize(features), positions.example_index
    importance = positions.gradients.square().sum(1) * features.norm(dim=1)
    importance = positions.normalize_per_example(importance * rarity(points, example_index, seed))
    highest = importance.new_zeros(len(importance)).scatter_reduce(
        0, example_index, importance, "amax"
    )
    strong = (importance >= relied * highest[example_index]) & (importance > 0)
    nested = _nested_clusters(points[strong], importance[strong], leaves, seed)
    groups = importance.new_zeros(len(importance), len(nested))
    groups[strong] = nested.T.to(groups)
    classes = predicted if predicted.ndim == 2 else one_hot(predicted)
    evidence = classes[example_index] * (importance >= _EVIDENCE * highest[example_index])[:, None]
    members = torch.cat([groups, evidence], 1)
    # A token's importance varies by text, so relabel the tokens with a first set of probes.
    scores = _fit_probes(positions, members).encode(positions.values)
    thresholds = (scores * members).sum(0) / members.sum(0).clamp(min=1) / 2
    thresholds[len(nested) :] = 0.5
    return _fit_probes(positions, (scores > thresholds).to(scores))


def _nested_clusters(points: Tensor, weights: Tensor, leaves: int, seed: int) -> Tensor:
    """Return the membership `[groups, points]` of each node of a dendrogram but its root."""
    members = cluster_directions(points, weights, leaves, 1, seed)
    nodes = list(members > 0)
    if len(nodes) > 2:
        centres = normalize(members @ points).double().cpu().numpy()
        for first, second, *_ in linkage(centres, "average", "sqeuclidean")[:-1]:
            nodes.append(nodes[int(first)] | nodes[int(second)])
    return torch.stack(nodes)


@torch.enable_grad()
def _fit_probes(positions: Positions, members: Tensor) -> Gates:
    """Fit a logistic probe to each column of `members` by L-BFGS, and return them as gates."""
    scale = (positions.values - positions.mean).square().mean().sqrt()
    values = (positions.values - positions.mean) / scale
    weights = values.new_zeros(members.shape[1], values.shape[1]).requires_grad_()
    biases = members.mean(0).clamp(1e-4, 0.9).logit().requires_grad_()
    optimizer = torch.optim.LBFGS(
        [weights, biases], max_iter=_PROBE_ITERATIONS, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        errors = binary_cross_entropy_with_logits(values @ weights.T + biases, members)
        total = errors * len(weights) + _WEIGHT_DECAY * weights.square().sum()
        total.backward()
        return total.detach()

    optimizer.step(loss)
    return Gates.from_probes(positions.mean, scale, weights.detach(), biases.detach(), values)
