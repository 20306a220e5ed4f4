"""Concepts against an input's known factors, such as a shape. Not in the paper."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata, spearmanr

FOUND_AUROC = 0.9
CAUSAL_SHARE = 0.1
_TIE = 1e-9


def aurocs(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """`[factors, concepts]` from `[examples, concepts]` and `[examples, factors]`.

    A factor that is in every example, or in none, gets 0.5.
    """
    positives = present.sum(0)[:, None]
    pairs = positives * (len(present) - positives)
    wins = present.T @ rankdata(scores, axis=0) - positives * (positives + 1) / 2
    return np.where(pairs > 0, wins / np.maximum(pairs, 1), 0.5)


def find_factors(train: np.ndarray, test: np.ndarray) -> dict[int, int]:
    """The concept of each factor that is found, from the AUROCs on training and test rows.

    The matching and each concept's sign are settled on the training rows.
    """
    # Of two perfect detectors, the one that fires on the factor is its concept.
    strength = np.abs(train - 0.5) + _TIE * (train > 0.5)
    factors, concepts = linear_sum_assignment(strength, maximize=True)
    held_out = np.where(train >= 0.5, test, 1 - test)
    return {
        int(factor): int(concept)
        for factor, concept in zip(factors, concepts, strict=True)
        if held_out[factor, concept] >= FOUND_AUROC
    }


def is_causal(effects: np.ndarray) -> np.ndarray:
    """One rule for factors and for concepts: an effect of at least a tenth of the largest."""
    return (effects >= CAUSAL_SHARE * effects.max()) & (effects > 0)


@dataclass(frozen=True)
class Recovery:
    causal_found: int  # found, and reported as causal
    correlated_reported: int  # found and reported as causal, though the model hardly uses them
    f1: float
    rank_correlation: float
    # How many factors that are not causal are ranked above a causal one.
    misranked: int


def recovery(found: dict[int, int], claimed: np.ndarray, true: np.ndarray) -> Recovery:
    """Judge the effects `claimed` for the concepts by the factors' `true` effects.

    A factor that was not found has a claimed effect of 0.
    """
    factors, concepts = list(found), list(found.values())
    effects, reported = np.zeros(len(true)), np.zeros(len(true), dtype=bool)
    effects[factors], reported[factors] = claimed[concepts], is_causal(claimed)[concepts]
    causal = is_causal(true)
    hits, false_alarms = int((reported & causal).sum()), int((reported & ~causal).sum())
    weakest = min((effects[factor] for factor in factors if causal[factor]), default=np.inf)
    varies = np.ptp(effects) > 0 and np.ptp(true) > 0
    return Recovery(
        hits,
        false_alarms,
        2 * hits / max(1, hits + false_alarms + int(causal.sum())),
        float(spearmanr(effects, true).statistic) if varies else 0.0,
        int((effects[~causal] > weakest).sum()),
    )
