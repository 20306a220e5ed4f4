"""A job's hardware and its classifier."""

from pathlib import Path

from causalconcept.models.split import SplitModel
from causalconcept.runtime.hardware import Hardware
from workflow.classifiers.base import Classifier, new_classifier
from workflow.job import Job


def hardware_of(job: Job) -> Hardware:
    """Detect the hardware, and note it for the job's record."""
    hardware = Hardware.detect(job.settings["precision"])
    job.hardware |= {"name": hardware.name, **vars(hardware)}
    return hardware


def load_classifier(job: Job) -> Classifier:
    classifier = new_classifier(job.settings["classifier"], job.settings["dataset"])
    classifier.load(Path(job.input.classifier))
    return classifier


def frozen_split(job: Job, classifier: Classifier, layer: int) -> SplitModel:
    return classifier.split(layer).on(hardware_of(job)).eval().requires_grad_(False)
