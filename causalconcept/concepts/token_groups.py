"""Knockout's candidates on text: groups of the tokens that the model relies on, at every size."""

import torch
from scipy.cluster.hierarchy import linkage
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize, one_hot

from causalconcept.concepts.clustering import cluster_directions
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.positions import Positions, rarity

# A class's evidence includes its weaker words, which take over when the strong ones are gone.
_EVIDENCE = 0.1
_WEIGHT_DECAY, _PROBE_ROUNDS = 3e-5, 40


def candidate_gates(
    positions: Positions, predicted: Tensor, leaves: int, relied: float, seed: int
) -> Gates:
    """A gate for each cluster of tokens, each union of like clusters, and each class's evidence."""
    features = (positions.values - positions.mean) @ positions.transform
    points, owners = normalize(features), positions.owners
    importance = positions.gradients.square().sum(1) * features.norm(dim=1)
    importance = positions.shares(importance * rarity(points, owners, seed))
    highest = importance.new_zeros(len(importance)).scatter_reduce(0, owners, importance, "amax")
    strong = (importance >= relied * highest[owners]) & (importance > 0)
    nested = _nested_clusters(points[strong], importance[strong], leaves, seed)
    groups = importance.new_zeros(len(importance), len(nested))
    groups[strong] = nested.T.to(groups)
    classes = predicted if predicted.ndim == 2 else one_hot(predicted)
    evidence = classes[owners] * (importance >= _EVIDENCE * highest[owners])[:, None]
    members = torch.cat([groups, evidence], 1)
    # Whether a token mattered varies with its text, so the first probes say which tokens belong.
    scores = _gates(positions, members).encode(positions.values)
    cuts = (scores * members).sum(0) / members.sum(0).clamp(min=1) / 2
    cuts[len(nested) :] = 0.5
    return _gates(positions, (scores > cuts).to(scores))


def _nested_clusters(points: Tensor, weights: Tensor, leaves: int, seed: int) -> Tensor:
    """`[groups, points]`: the clusters, and every node but the root of a tree over them."""
    members = cluster_directions(points, weights, leaves, 1, seed)
    nodes = list(members > 0)
    if len(nodes) > 2:
        centres = normalize(members @ points).double().cpu().numpy()
        for first, second, *_ in linkage(centres, "average", "sqeuclidean")[:-1]:
            nodes.append(nodes[int(first)] | nodes[int(second)])
    return torch.stack(nodes)


@torch.enable_grad()
def _gates(positions: Positions, members: Tensor) -> Gates:
    """Fit a logistic probe to each column of `members`, and the vector that its score carries."""
    scale = (positions.values - positions.mean).square().mean().sqrt()
    values = (positions.values - positions.mean) / scale
    weights = values.new_zeros(members.shape[1], values.shape[1]).requires_grad_()
    biases = members.mean(0).clamp(1e-4, 0.9).logit().requires_grad_()
    optimiser = torch.optim.LBFGS(
        [weights, biases], max_iter=_PROBE_ROUNDS, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        errors = binary_cross_entropy_with_logits(values @ weights.T + biases, members)
        total = errors * len(weights) + _WEIGHT_DECAY * weights.square().sum()
        total.backward()
        return total.detach()

    optimiser.step(loss)
    return Gates.of_probes(positions.mean, scale, weights.detach(), biases.detach(), values)
