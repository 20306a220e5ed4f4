"""One run's view of its classifier, rows and activations, for the jobs after training."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Concepts, Pruned
from causalconcept.concepts.storage import load_concepts
from causalconcept.errors import MethodFailedError
from workflow.classifiers.base import Classifier, import_class
from workflow.classifiers.loading import frozen_split, load_classifier
from workflow.data.splits import read_split
from workflow.job import Job
from workflow.records import read_record

Values = dict[str, Any]
_LIMITS = {"train": "fit_rows", "test": "test_rows"}


class Site:
    def __init__(self, job: Job, classifier: Classifier, run: dict[str, Any]) -> None:
        self.job, self.classifier, self.run = job, classifier, run
        self.model = frozen_split(job, classifier, run["layer"])
        self.head, self.device = self.model.head, self.model.hardware.device

    def rows(self, split: str) -> pd.DataFrame:
        return read_split(self.job.input.data, split, self.run["budget"][_LIMITS[split]])

    def activations(self, split: str) -> Activations:
        stored = Activations.load(Path(self.job.input.activations, str(self.run["layer"]), split))
        return stored.first(self.run["budget"][_LIMITS[split]]).to(self.device)

    def concepts(self) -> Pruned:
        """Without those that their decoder does not use."""
        _, fit = self._fit()
        if "failed" in fit:
            raise MethodFailedError(fit["failed"])
        return Pruned(self.all_concepts(), fit["dropped"])

    def all_concepts(self) -> Concepts:
        file, fit = self._fit()
        if not file.is_file():
            raise MethodFailedError(fit["failed"])
        return load_concepts(import_class(self.run["class"]).concepts_class, file, self.device)

    def _fit(self) -> tuple[Path, Values]:
        name, files = self.run["name"], self.job.input
        # A job's runs may have been fitted by jobs of two stages.
        fits = (read_record(record)["values"].get(name) for record in files.fit_records)
        folder, fit = next(pair for pair in zip(files.fits, fits, strict=True) if pair[1])
        return Path(folder, f"{name}.safetensors"), fit


def each_run(job: Job, work: Callable[[Site], Values]) -> None:
    """Record each run's values, or why it failed. One failure does not stop the others."""
    classifier = load_classifier(job)
    for run in job.settings["runs"]:
        try:
            job.values[run["name"]] = work(Site(job, classifier, run))
            print(f"{run['name']} is done.", flush=True)
        except MethodFailedError as error:
            job.values[run["name"]] = {"failed": str(error)}
            print(f"{run['name']} failed: {error}", flush=True)
