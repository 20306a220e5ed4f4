"""Intervals that resample test rows and seeds.

An *estimate* is a vector: its value on the real sample, then on each resample. All runs get the
same resamples, so arithmetic on estimates gives paired differences.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import stats

from causalconcept.writing.files import atomic

CONFIDENCE = 0.95
# For each run, the estimate of each measure.
Estimates = dict[str, dict[str, np.ndarray]]


@cache
def row_weights(rows: int, resamples: int) -> np.ndarray:
    """`[1 + resamples, rows]`: how often each row is drawn, as a share."""
    draws = np.random.default_rng(rows).multinomial(rows, np.full(rows, 1 / rows), resamples)
    return np.vstack([np.ones(rows), draws]) / rows


def means(values: np.ndarray, resamples: int) -> np.ndarray:
    """From `[..., rows]` to estimates `[..., 1 + resamples]` of the mean over rows."""
    if not resamples:
        return np.mean(values, -1, keepdims=True)
    return np.asarray(values) @ row_weights(values.shape[-1], resamples).T


def single(value: float) -> np.ndarray:
    """Return the estimate of a measure that has no rows to resample."""
    return np.array([value])


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide two estimates. It is NaN for a resample that drew none of the rows that count."""
    return np.divide(
        numerator, denominator, out=np.full_like(numerator, np.nan), where=denominator > 0
    )


def over_seeds(estimates: np.ndarray) -> np.ndarray:
    """From one estimate for each seed to that of their mean, which also resamples the seeds.

    Resampling five values understates their spread, so it is widened to Student's t interval.
    """
    seeds, size = estimates.shape
    mean = estimates.mean(0)
    if seeds > 1:
        tail = (1 + CONFIDENCE) / 2
        widening = stats.t.ppf(tail, seeds - 1) / stats.norm.ppf(tail) * (1 - 1 / seeds) ** -0.5
        drawn = np.random.default_rng([seeds, size]).integers(seeds, size=(size - 1, seeds))
        mean[1:] += widening * (estimates[:, 0] - mean[0])[drawn].mean(1)
    return mean


def summary(estimate: np.ndarray) -> list[float] | None:
    """The value and its interval, or None if it could not be measured."""
    if not np.isfinite(estimate[0]):
        return None
    low, high = np.nanquantile(estimate[1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    value = estimate[0]
    return [round(float(end), 6) for end in (value, min(low, value), max(high, value))]


def save_estimates(estimates: Estimates, path: str | Path) -> None:
    arrays = {
        f"{run}/{measure}": np.ascontiguousarray(estimate, float)
        for run, measures in estimates.items()
        for measure, estimate in measures.items()
    }
    with atomic(path) as draft:
        save_file(arrays, draft)


def load_estimates(paths: Iterable[str | Path]) -> Estimates:
    estimates: Estimates = {}
    for path in paths:
        for key, estimate in load_file(path).items():
            run, _, measure = key.partition("/")
            estimates.setdefault(run, {})[measure] = estimate
    return estimates
