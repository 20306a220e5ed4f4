"""From scores to whether a concept is present."""

import torch
from torch import Tensor


def presence_thresholds(scores: Tensor) -> Tensor:
    """For each column, the cut that best parts high scores from low ones (Otsu's method)."""
    ranked = scores.double().sort(0).values
    below = torch.arange(1, len(ranked))[:, None]
    sums = (ranked - ranked.mean(0)).cumsum(0)[:-1]
    best = (sums.square() / (below * (len(ranked) - below))).argmax(0, keepdim=True)
    return ((ranked.gather(0, best) + ranked.gather(0, best + 1))[0] / 2).float()
