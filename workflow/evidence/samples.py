"""The estimates of all runs, looked up by experiment and combined over seeds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from causalconcept.writing.files import atomic
from workflow.evidence.resampling import over_seeds

# For each run, the estimate of each measure.
Estimates = dict[str, dict[str, np.ndarray]]
# A run that failed has found nothing, so leaving it out would reward the failure.
ZERO_IF_FAILED = {
    "causal_found",
    "f1",
    "f1_by_ice",
    "rank_correlation",
    "rank_correlation_by_ice",
    "accuracy_won_back",
}


def save_estimates(estimates: Estimates, path: str | Path) -> None:
    arrays = {
        f"{run}/{measure}": np.ascontiguousarray(estimate)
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
        return over_seeds(np.stack([np.broadcast_to(one, size) for one in found]))

    def choices(self, experiment: str, key: str) -> list[Any]:
        return list(dict.fromkeys(run[key] for run in self.experiments[experiment]))

    def over_datasets(self, experiments: Iterable[str], measure: str, method: str) -> np.ndarray:
        """Each experiment counts equally, and so does each of its data sets and models."""
        parts = []
        for experiment in experiments:
            sites = {(run["dataset"], run["model"]) for run in self.experiments[experiment]}
            found = [
                self.get(experiment, measure, dataset=dataset, model=model, method=method)
                for dataset, model in sorted(sites)
            ]
            parts.append(np.mean(found, axis=0))
        return np.mean(parts, axis=0)
