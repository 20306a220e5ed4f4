"""Eq. 2 of the SOCRAT slides: a robust minimum k-cut of the bipartite dependency graph."""

from dataclasses import dataclass

import numpy as np

# The part of each input token, and of each output token.
Labels = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class CutProblem:
    """An instance of the partitioning problem.

    Attributes:
        weights: The edge weights θ, `[input, output]`.
        uncertainty: Their standard deviations θ̂.
        parts: The number of parts. Each has at least one token of each side.
        largest: The most input tokens, and the most output tokens, in a part.
        gamma: Γ, the robustness budget.
    """

    weights: np.ndarray
    uncertainty: np.ndarray
    parts: int
    largest: tuple[int, int]
    gamma: float

    def cost(self, labels: Labels) -> float:
        """Eq. 2 of the slides: Σ θᵢⱼ over the cut edges, plus the Γ largest θ̂ᵢⱼ among them."""
        cut = is_cut(labels)
        deviations = np.sort(self.uncertainty[cut])[::-1]
        fractions = np.clip(self.gamma - np.arange(len(deviations)), 0, 1)
        return float(self.weights[cut].sum() + fractions @ deviations)

    def lower_bound(self) -> float:
        """Bound the cost: a token keeps at most its heaviest edges, as many as fit in a part."""
        kept = []
        for weights, most in ((self.weights, self.largest[1]), (self.weights.T, self.largest[0])):
            heaviest = -np.sort(-weights, axis=1)[:, :most]
            kept.append(heaviest[:, 0].sum() + heaviest[:, 1:].clip(0).sum())
        return float(self.weights.sum() - min(kept))


def is_cut(labels: Labels) -> np.ndarray:
    """Return the mask `[input, output]` of the edges between different parts."""
    return labels[0][:, None] != labels[1]
