"""Scoring weights between input and output tokens against gold links."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from causalconcept.socrat.tokens import Unit, align_texts, tokenize
from workflow.evaluation.resampling import means, over_seeds, summary

# For edge F1, an edge is one with at least this share of its output token's heaviest weight.
EDGE_SHARE = 0.5


@dataclass(frozen=True)
class Gold:
    """Only the output tokens that the reference has too can be scored."""

    scored: np.ndarray  # [output]
    owners: np.ndarray  # [gold input tokens, input]: which tokens make up each
    sure: np.ndarray  # [gold input tokens, scored output]
    possible: np.ndarray

    @classmethod
    def of(cls, row: Any, output: str, unit: Unit) -> Self:
        sources, targets = _gold_places(row.source, unit), _gold_places(row.target, unit)
        places = align_texts(output, row.target, unit)
        grids = np.zeros((2, sources.max() + 1, targets.max() + 1), bool)
        for grid, links in zip(grids, (row.sure, row.possible), strict=True):
            for source, target in links:
                grid[source, target] = True
        sure, possible = grids[..., targets[places[places >= 0]]]
        owners = np.arange(sources.max() + 1)[:, None] == sources
        return cls(places >= 0, owners, sure, possible | sure)

    def counts(self, weights: np.ndarray) -> np.ndarray:
        """Sure links; then links, their sure hits and their possible hits; then the same of edges.

        Each output token has one link, to its heaviest input. Ties share it.
        """
        by_token = np.where(self.owners[..., None], weights[:, self.scored], -np.inf).max(1)
        heaviest = by_token.max(0)
        tied = by_token == heaviest
        chosen = (tied / tied.sum(0), (by_token >= EDGE_SHARE * heaviest) & (by_token > 0))
        hits = [
            (links * among).sum() for links in chosen for among in (1, self.sure, self.possible)
        ]
        return np.array([self.sure.sum(), *hits])


def scores(counts: np.ndarray, resamples: int) -> dict[str, list[float] | None]:
    """From `[repetitions, texts, 7]`, pooled over texts. Intervals resample both."""
    sure, links, on_sure, on_possible, edges, edges_sure, edges_possible = means(
        counts.transpose(2, 0, 1), resamples
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        aer = 1 - (on_sure + on_possible) / (links + sure)
        precision, recall = edges_possible / edges, edges_sure / sure
        f1 = np.nan_to_num(2 * precision * recall / (precision + recall))
    estimates = {"aer": aer, "edge_f1": f1}
    return {name: summary(over_seeds(rows).clip(0, 1)) for name, rows in estimates.items()}


def diagonal(inputs: int, outputs: int, unit: Unit) -> np.ndarray:
    """Each output token goes with the input token that is as far along.

    That is measured at a word's middle, and at a phoneme's start, as its first letter has the link.
    """
    along = (np.arange(outputs) + (0.5 if unit == "word" else 0)) * inputs // outputs
    return np.eye(inputs)[:, along.astype(int)]


def _gold_places(text: str, unit: Unit) -> np.ndarray:
    """For each token, its place among the gold data's own: characters, or words between spaces."""
    starts = [token.start() for token in re.finditer(r"\S+" if unit == "word" else r"\S", text)]
    return np.searchsorted(starts, [start for start, _ in tokenize(text, unit).spans], "right") - 1
