"""How well word scores match the words that people marked, and how well people agree.

The paper's human study (§5.3) reports the mean CI and Cohen's κ. The other measures are not in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.metrics import average_precision_score, cohen_kappa_score


@dataclass(frozen=True)
class Rationale:
    """A text, and for each person the indices that they marked in `text.split()`."""

    text: str
    selections: list[list[int]]

    def marks(self) -> np.ndarray:
        """`[people, words]`."""
        positions = np.arange(len(self.text.split()))
        return np.stack([np.isin(positions, selection) for selection in self.selections])


def matches(
    rationales: Sequence[Rationale], scores: Sequence[Sequence[float]]
) -> dict[str, np.ndarray]:
    """Measure each text. A word is marked if anybody marked it; one that was cut off scores 0.

    Scoring every word 1 gets the best `ci`, but the same `ci_other`, and an average precision of
    just the share of marked words.
    """
    measures: dict[str, list[float]] = {"ci": [], "ci_other": [], "average_precision": []}
    for rationale, read in zip(rationales, scores, strict=True):
        marked = rationale.marks().max(0)
        words = np.pad(np.asarray(read, dtype=float), (0, len(marked) - len(read)))
        measures["ci"].append(words[marked].mean())
        measures["average_precision"].append(average_precision_score(marked, words))
        if not marked.all():
            measures["ci_other"].append(words[~marked].mean())
    return {name: np.array(values) for name, values in measures.items() if values}


def match_scores(
    rationales: Sequence[Rationale], scores: Sequence[Sequence[float]]
) -> dict[str, float]:
    """The means over texts of `matches`."""
    return {name: float(values.mean()) for name, values in matches(rationales, scores).items()}


def kappa(rationales: Sequence[Rationale]) -> float | None:
    """Cohen's κ over the words of every pair of people who marked the same text.

    None if no text was marked twice, or if everybody marked everything.
    """
    pairs = [
        np.stack(pair) for rationale in rationales for pair in combinations(rationale.marks(), 2)
    ]
    if not pairs or (marks := np.hstack(pairs)).all():
        return None
    # Counted both ways round, because the people's order within a text means nothing.
    return float(cohen_kappa_score(marks.ravel(), marks[::-1].ravel()))
