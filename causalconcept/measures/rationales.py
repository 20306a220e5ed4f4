"""Plausibility of word scores against human rationales, and inter-annotator agreement.

The paper's human study (§5.3) reports the mean CI and Cohen's κ. The other metrics are ours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.metrics import average_precision_score, cohen_kappa_score


@dataclass(frozen=True)
class Rationale:
    """A text with human rationales.

    Attributes:
        text: The text.
        selections: For each annotator, the indices in `text.split()` of the words they marked.
    """

    text: str
    selections: list[list[int]]

    def marks(self) -> np.ndarray:
        """Return the boolean mask `[annotators, words]`."""
        positions = np.arange(len(self.text.split()))
        return np.stack([np.isin(positions, selection) for selection in self.selections])


def matches(
    rationales: Sequence[Rationale], scores: Sequence[Sequence[float]]
) -> dict[str, np.ndarray]:
    """Compare each text's word scores with the union of its rationales.

    Scoring every word 1 gets the best `ci`, but an equal `ci_other`, and an average precision of
    only the fraction of marked words.

    Args:
        rationales: The annotated texts.
        scores: The word scores of each. Words that were truncated score 0.

    Returns:
        Per text: the mean score of marked words (`ci`) and of the others (`ci_other`), and the
        `average_precision`.
    """
    measures: dict[str, list[float]] = {"ci": [], "ci_other": [], "average_precision": []}
    for rationale, text_scores in zip(rationales, scores, strict=True):
        marked = rationale.marks().max(0)
        words = np.pad(np.asarray(text_scores, dtype=float), (0, len(marked) - len(text_scores)))
        measures["ci"].append(words[marked].mean())
        measures["average_precision"].append(average_precision_score(marked, words))
        if not marked.all():
            measures["ci_other"].append(words[~marked].mean())
    return {name: np.array(values) for name, values in measures.items() if values}


def match_scores(
    rationales: Sequence[Rationale], scores: Sequence[Sequence[float]]
) -> dict[str, float]:
    """Average `matches` over the texts.

    Args:
        rationales: The annotated texts.
        scores: The word scores of each.
    """
    return {name: float(values.mean()) for name, values in matches(rationales, scores).items()}


def kappa(rationales: Sequence[Rationale]) -> float | None:
    """Return Cohen's κ, pooled over the words of every pair of annotators of the same text.

    Args:
        rationales: The annotated texts.

    Returns:
        κ, or None if no text has two annotators or every word was marked by all.
    """
    pairs = [
        np.stack(pair) for rationale in rationales for pair in combinations(rationale.marks(), 2)
    ]
    if not pairs or (marks := np.hstack(pairs)).all():
        return None
    # Symmetrized, as the order of a text's annotators is arbitrary.
    return float(cohen_kappa_score(marks.ravel(), marks[::-1].ravel()))
