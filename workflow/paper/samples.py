"""The estimates of all runs, looked up by experiment and combined over seeds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workflow.evaluation.resampling import Estimates, over_seeds


@dataclass(frozen=True)
class Samples:
    """`experiments` holds each experiment's runs. A run lacks the estimates that it failed at."""

    experiments: dict[str, list[dict[str, Any]]]
    estimates: Estimates
    resamples: int
    resampling_seeds: bool = True  # if not, only the test rows vary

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
            elif zero_if_failed:
                found.append(np.zeros(1))
        # A measure that has no rows to resample is stored as one value.
        size = 1 + self.resamples
        found = found or [np.full(1, np.nan)]
        seeds = np.stack([np.broadcast_to(row, size) for row in found])
        return over_seeds(seeds) if self.resampling_seeds else seeds.mean(0)

    def over_cells(self, experiment: str, measure: str, method: str) -> np.ndarray:
        """Return a method's mean over an experiment's data sets and models."""
        cells = sorted({(run["dataset"], run["model"]) for run in self.experiments[experiment]})
        found = [self.get(experiment, measure, dataset=d, model=m, method=method) for d, m in cells]
        return np.mean(found, axis=0)
