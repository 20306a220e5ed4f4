"""The problem of the slides' Eq. 2: cut a bipartite graph into parts, and lose little weight."""

from dataclasses import dataclass

import numpy as np

# The part of each input token, and of each output token.
Labels = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class CutProblem:
    """Each part has at least one token of each side, and at most `largest`."""

    weights: np.ndarray
    uncertainty: np.ndarray
    parts: int
    largest: tuple[int, int]
    gamma: float

    def cost(self, labels: Labels) -> float:
        """The cut edges' weight, if the Γ most uncertain of them are as heavy as they may be."""
        cut = is_cut(labels)
        doubts = np.sort(self.uncertainty[cut])[::-1]
        shares = np.clip(self.gamma - np.arange(len(doubts)), 0, 1)
        return float(self.weights[cut].sum() + shares @ doubts)

    def lower_bound(self) -> float:
        """Each token keeps no more than its heaviest edges, as many as a part can hold."""
        kept = []
        for weights, most in ((self.weights, self.largest[1]), (self.weights.T, self.largest[0])):
            heaviest = -np.sort(-weights, axis=1)[:, :most]
            kept.append(heaviest[:, 0].sum() + heaviest[:, 1:].clip(0).sum())
        return float(self.weights.sum() - min(kept))


def is_cut(labels: Labels) -> np.ndarray:
    return labels[0][:, None] != labels[1]
