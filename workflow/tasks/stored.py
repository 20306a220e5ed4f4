"""Open a task that `building.py` has stored."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from transformers import PreTrainedTokenizerFast

from causalconcept.activations import Activations, collect
from causalconcept.models.split import Head, SplitModel
from causalconcept.runtime.hardware import Hardware
from workflow.classifiers.base import Classifier, new_classifier
from workflow.classifiers.loading import hardware_of
from workflow.jobs.job import Job
from workflow.jobs.records import read_record
from workflow.tasks.truth import Truth

_PARTS = ("fit", "test")


@dataclass(frozen=True)
class Layer:
    """A task's classifier, split at one layer."""

    head: Head
    fit: Activations
    test: Activations


class StoredTask:
    """A task with one seed. Activations go to `scratch`, as they are cheap to make again."""

    def __init__(self, folder: Path, hardware: Hardware, scratch: Path) -> None:
        self._folder, self._hardware, self._scratch = folder, hardware, scratch
        self._layers: dict[int | str, Layer] = {}
        self.fit_truth, self.test_truth = (
            Truth.load(folder / f"{name}.safetensors") for name in _PARTS
        )

    @cached_property
    def classifier(self) -> Classifier:
        told = json.loads((self._folder / "task.json").read_text())
        classifier = new_classifier(told["classifier"], told["dataset"])
        classifier.load(self._folder)
        return classifier

    def pretrained(self) -> tuple[Any, Any]:
        """Return a text classifier as a user has it: transformers' network and tokenizer."""
        classifier: Any = self.classifier
        network, backend = classifier.network.eval(), classifier.tokenizer
        padding = backend.id_to_token(network.config.pad_token_id)
        return network, PreTrainedTokenizerFast(tokenizer_object=backend, pad_token=padding)

    def frame(self, part: str) -> pd.DataFrame:
        return pd.read_parquet(self._folder / f"{part}.parquet")

    def split(self, layer: int | str) -> SplitModel:
        return self.classifier.split(layer).on(self._hardware).eval().requires_grad_(False)

    def at(self, layer: int | str) -> Layer:
        if layer not in self._layers:
            model, inputs = self.split(layer), self.classifier.inputs
            found = (
                collect(model, inputs(self.frame(name)), self._scratch / f"{layer}-{name}")
                for name in _PARTS
            )
            self._layers[layer] = Layer(
                model.head, *(own.to(model.hardware.device) for own in found)
            )
        return self._layers[layer]


@contextmanager
def open_task(job: Job, folder: str, seed: int) -> Iterator[StoredTask]:
    with TemporaryDirectory() as scratch:
        yield StoredTask(Path(folder, str(seed)), hardware_of(job), Path(scratch))


def stored_tasks(job: Job) -> Iterator[tuple[int, StoredTask]]:
    """Yield each of the job's seeds whose task was built, and has a causal factor if any."""
    built = read_record(job.input.task_record)["values"]
    for seed in job.settings["seeds"]:
        if (own := built.get(str(seed))) and (own["causal"] or not own["effects"]):
            with open_task(job, job.input.task, seed) as task:
                yield seed, task
