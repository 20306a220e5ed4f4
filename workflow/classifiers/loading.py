"""What a job loads: its hardware, its classifier, and its runs with their activations."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from causalconcept.activations import Activations
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import SplitModel
from causalconcept.runtime.hardware import Hardware
from workflow.classifiers.base import Classifier, new_classifier
from workflow.concepts.runs import Run
from workflow.jobs.job import Job, raise_if_out_of_memory


def hardware_of(job: Job) -> Hardware:
    """Detect the hardware, and note it for the job's record."""
    hardware = Hardware.detect(job.settings["precision"])
    job.hardware |= {"name": hardware.name, **vars(hardware)}
    return hardware


def load_classifier(job: Job) -> Classifier:
    classifier = new_classifier(job.settings["classifier"], job.settings["dataset"])
    classifier.load(Path(job.input.classifier))
    return classifier


def frozen_split(job: Job, classifier: Classifier, layer: Any) -> SplitModel:
    return classifier.split(layer).on(hardware_of(job)).eval().requires_grad_(False)


def stored_activations(job: Job, run: Run, split: str, device: str) -> Activations:
    stored = Activations.load(Path(job.input.activations, split))
    return stored.first(run.row_limit(split)).to(device)


def each_run(job: Job, work: Callable[[Run], dict[str, Any]]) -> None:
    """Record each run's values, or why it failed. One failure does not stop the others."""
    for run in map(Run.model_validate, job.settings["runs"]):
        try:
            job.values[run.name] = work(run)
            print(f"{run.name} is done.", flush=True)
        except MethodFailedError as error:
            raise_if_out_of_memory(error)
            job.values[run.name] = {"failed": str(error)}
            print(f"{run.name} failed: {error}", flush=True)
