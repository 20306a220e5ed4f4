"""Intervals for a mean over fixed tasks, and for a share of 0 or 1."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean, variance

import pandas as pd
from scipy.stats import binomtest
from scipy.stats import t as student

from workflow.report.table import Number

# A value, and the ends of its 95% interval.
Estimate = tuple[float, float, float]


def stratified_mean(strata: Sequence[tuple[float, Sequence[float]]]) -> Estimate:
    """Each stratum is a task's weight and its seeds' values, which are independent.

    The degrees of freedom are Welch and Satterthwaite's.
    """
    value = sum(weight * mean(own) for weight, own in strata)
    parts = [
        (weight**2 * variance(own) / len(own), len(own) - 1)
        for weight, own in strata
        if len(own) > 1
    ]
    if (total := sum(part for part, _ in parts)) < 1e-20:
        return value, value, value
    freedom = total**2 / sum(part**2 / degrees for part, degrees in parts)
    reach = float(student.ppf(0.975, freedom)) * total**0.5
    return value, value - reach, value + reach


def mean_over_tasks(scores: pd.Series, kinds: dict[str, str]) -> Estimate | None:
    """Return the mean over kinds of task, of the mean over their tasks and seeds.

    `scores` is indexed by task and seed, and `kinds` has the kind of each task that counts. The
    result is None if one of those has no score.
    """
    sizes, tasks = Counter(kinds.values()), scores.index.get_level_values(0)
    strata = [
        (1 / len(sizes) / sizes[kind], scores[tasks == task].dropna().tolist())
        for task, kind in kinds.items()
    ]
    return stratified_mean(strata) if strata and all(own for _, own in strata) else None


def with_binomial_bound(share: Number, rows: int | None) -> Number:
    """Use the Clopper-Pearson interval if all `rows` agree, where a bootstrap's has no width."""
    if not rows or share.interval not in ((0, 0), (1, 1)):
        return share
    low, high = binomtest(rows if share.value else 0, rows).proportion_ci()
    note = f"All {rows} rows agree, so this is the exact binomial interval."
    return replace(share, interval=(float(low), float(high)), note=note)
