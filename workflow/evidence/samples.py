"""The estimates of all runs, looked up by experiment and combined over seeds."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from workflow.evaluation.resampling import Estimates, over_seeds

# A run that failed has found nothing, so leaving it out would reward the failure.
ZERO_IF_FAILED = {
    "causal_found",
    "f1",
    "f1_by_ice",
    "rank_correlation",
    "rank_correlation_by_ice",
    "accuracy_won_back",
}


class Samples:
    """`experiments` holds each experiment's runs. A run lacks the estimates that it failed at."""

    def __init__(
        self, experiments: dict[str, list[dict[str, Any]]], estimates: Estimates, resamples: int
    ) -> None:
        self.experiments, self.estimates, self.resamples = experiments, estimates, resamples

    def get(
        self, experiment: str, measure: str, zero_if_failed: bool = False, **wanted: Any
    ) -> np.ndarray:
        """The mean over the seeds of the runs that have the `wanted` values; NaN without any."""
        found = []
        for run in self.experiments[experiment]:
            if not wanted.items() <= run.items():
                continue
            if measure in self.estimates.get(run["name"], {}):
                found.append(self.estimates[run["name"]][measure])
            elif zero_if_failed or measure in ZERO_IF_FAILED:
                found.append(np.zeros(1))
        # A measure that has no rows to resample is stored as one value.
        size = 1 + self.resamples
        found = found or [np.full(1, np.nan)]
        return over_seeds(np.stack([np.broadcast_to(row, size) for row in found]))

    def choices(self, experiment: str, key: str) -> list[Any]:
        return list(dict.fromkeys(run[key] for run in self.experiments[experiment]))

    def over_datasets(self, experiments: Iterable[str], measure: str, method: str) -> np.ndarray:
        """Return the mean over experiments of the mean over their data sets and models."""
        parts = []
        for experiment in experiments:
            cells = {(run["dataset"], run["model"]) for run in self.experiments[experiment]}
            found = [
                self.get(experiment, measure, dataset=dataset, model=model, method=method)
                for dataset, model in sorted(cells)
            ]
            parts.append(np.mean(found, axis=0))
        return np.mean(parts, axis=0)
