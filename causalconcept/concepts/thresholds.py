"""Thresholds that turn concept scores into presence or absence."""

import torch
from torch import Tensor


def presence_thresholds(scores: Tensor) -> Tensor:
    """Return each concept's Otsu threshold, which maximizes the between-class variance.

    Args:
        scores: `[examples, concepts]`.
    """
    ranked = scores.double().sort(0).values
    below = torch.arange(1, len(ranked))[:, None]
    sums = (ranked - ranked.mean(0)).cumsum(0)[:-1]
    best = (sums.square() / (below * (len(ranked) - below))).argmax(0, keepdim=True)
    return ((ranked.gather(0, best) + ranked.gather(0, best + 1))[0] / 2).float()
