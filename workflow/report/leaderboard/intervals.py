"""An interval over seeds for a weighted mean over fixed tasks."""

from collections.abc import Sequence
from statistics import mean, variance

from scipy.stats import t as student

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
