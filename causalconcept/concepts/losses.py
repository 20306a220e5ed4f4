"""The paper's four losses, and the choice of concepts for the causal loss to remove."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from causalconcept.models.split import Hidden, Task

Masking = Literal["random", "max", "all"]


def reconstruction_loss(logits: Tensor, model_probabilities: Tensor, task: Task) -> Tensor:
    """Eq. 3: the cross-entropy from the model's probabilities to the surrogate's."""
    return task.cross_entropy(logits, model_probabilities)


def regularizer_loss(
    unit: Tensor, cosines: Hidden, neighbours: int, nearness: float, separation: float
) -> Tensor:
    """Eq. 4, on unit vectors: be near the `neighbours` closest positions, far from each other.

    The second term is signed, as in the paper, so two opposite concepts cancel two equal ones.
    """
    unpadded = cosines.values.masked_fill(~cosines.mask[..., None], -1)
    closest = unpadded.flatten(0, 1).topk(neighbours, 0)
    pairs = max(1, len(unit) * (len(unit) - 1))
    overlap = (unit.sum(0).square().sum() - len(unit)) / pairs
    return separation * overlap - nearness * closest.values.mean()


def autoencoding_loss(decoded: Tensor, hidden: Hidden) -> Tensor:
    """Eq. 5: the mean squared error over positions that are not padding."""
    if hidden.mask.shape[1] == 1:
        return mse_loss(decoded, hidden.values)
    errors = mse_loss(decoded, hidden.values, reduction="none").mean(-1)
    return (errors * hidden.mask).sum() / hidden.mask.sum()


def causal_loss(probabilities: Tensor, probabilities_without: Tensor) -> Tensor:
    """Eq. 6, as a mean over removals and classes so that it has the scale of ACE."""
    return -(probabilities_without - probabilities).abs().mean()


def choose_removals(
    scores: Tensor,
    mask: Tensor,
    removable: int,
    masking: Masking,
    probability: float,
    generator: torch.Generator,
) -> tuple[Tensor, Tensor]:
    """The set S of Eq. 6, as (example, concept) pairs among the first `removable` concepts."""
    if masking == "max":
        strongest = (scores[..., :removable] * mask[..., None]).amax(1).argmax(1)
        return torch.arange(len(scores), device=scores.device), strongest
    # Drawn on the host, so that a GPU need not report back how many pairs there are.
    draws = torch.rand(len(scores), removable, generator=generator)
    pairs = (draws < (1.0 if masking == "all" else probability)).nonzero()
    pairs = pairs.to(scores.device, non_blocking=True)
    return pairs[:, 0], pairs[:, 1]
