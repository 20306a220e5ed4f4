"""A trained classifier at one layer, as the jobs after training see it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Pruned
from causalconcept.concepts.storage import load_concepts
from causalconcept.errors import MethodFailedError
from workflow.classifiers.base import import_class
from workflow.classifiers.loading import load_split
from workflow.data.splits import read_split
from workflow.job import Job
from workflow.records import read_record

Run = Values = dict[str, Any]


class Site:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.classifier, self.model = load_split(job, job.settings["runs"][0]["layer"])
        self.head = self.model.head

    def rows(self, split: str, count: int | None = None) -> pd.DataFrame:
        return read_split(self.job.input.data, split, count)

    def activations(self, split: str, count: int | None) -> Activations:
        folder = Path(self.job.input.activations) / split
        return Activations.load(folder).first(count).to(self.model.hardware.device)

    def each_run(self, work: Callable[[Run], Values]) -> None:
        """Record each run's values, or why it failed. One failure does not stop the others."""
        for run in self.job.settings["runs"]:
            try:
                self.job.values[run["name"]] = work(run)
            except MethodFailedError as error:
                print(f"{run['name']} failed: {error}")
                self.job.values[run["name"]] = {"failed": str(error)}

    def concepts(self, run: Run) -> Pruned:
        fit = read_record(self.job.input.fit_record)["values"][run["name"]]
        if "failed" in fit:
            raise MethodFailedError(fit["failed"])
        kind = import_class(run["class"]).concepts_class
        file = Path(self.job.input.fit) / f"{run['name']}.safetensors"
        return Pruned(load_concepts(kind, file, self.model.hardware.device), fit["dropped"])
