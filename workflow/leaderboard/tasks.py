"""Building one task with one seed, from its rows to its ground truth, and opening it again."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from causalconcept.activations import Activations, collect
from causalconcept.measures.truth import is_causal
from causalconcept.models.split import Head
from causalconcept.runtime.hardware import Hardware
from workflow.classifiers.base import Classifier, labels_of, new_classifier
from workflow.classifiers.training import Schedule, accuracy, probabilities, train
from workflow.data.splits import fingerprint
from workflow.leaderboard.factors import TaskData
from workflow.leaderboard.truth import Truth

_PARTS = ("fit", "test")


def build_task(
    data: TaskData, task: dict[str, Any], seed: int, hardware: Hardware, folder: Path
) -> dict[str, Any]:
    """Train the classifier, and store it with the truth of the factors that it relies on."""
    settings, dataset = task["classifier"], {"labels": data.labels, **task.get("canvas", {})}
    classifier = new_classifier(settings, dataset)
    torch.manual_seed(seed)
    classifier.create(data.train)
    model, labels = classifier.split("last").on(hardware), labels_of(data.train)
    train(model, classifier.inputs(data.train), labels, Schedule(**settings["schedule"]), seed)
    model.on(_exact(hardware))

    def outputs(frame: pd.DataFrame) -> Tensor:
        return probabilities(model, classifier.inputs(frame))

    parts = {"fit": data.fit, "test": data.test}
    truths = {name: Truth.measure(rows, outputs) for name, rows in parts.items()}
    causal = torch.tensor(is_causal(truths["fit"].effects.numpy()))
    folder.mkdir(parents=True)
    classifier.save(folder)
    (folder / "task.json").write_text(json.dumps({"classifier": settings, "dataset": dataset}))
    for name, rows in parts.items():
        rows.frame.to_parquet(folder / f"{name}.parquet")
        truths[name].select(causal).save(folder / f"{name}.safetensors")
    values: dict[str, Any] = {
        "fingerprint": fingerprint(data.train, data.fit.frame, data.test.frame),
        "effects": dict(zip(data.factors, truths["test"].effects.tolist(), strict=True)),
        "causal": [name for name, counts in zip(data.factors, causal, strict=True) if counts],
    }
    if "label" in (test := data.test.frame):
        values["accuracy"] = accuracy(model, classifier.inputs(test), labels_of(test))
    return values


def _exact(hardware: Hardware) -> Hardware:
    """As in `explain`. The score sums small changes, to which bf16 would add its rounding."""
    return Hardware(hardware.device, "fp32")


@dataclass(frozen=True)
class Layer:
    """A task's classifier, split at one layer."""

    head: Head
    fit: Activations
    test: Activations


class StoredTask:
    """What `build_task` wrote. Activations go to `scratch`, as they are cheap to make again."""

    def __init__(self, folder: Path, hardware: Hardware, scratch: Path) -> None:
        self._folder, self._hardware, self._scratch = folder, _exact(hardware), scratch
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

    def frame(self, part: str) -> pd.DataFrame:
        return pd.read_parquet(self._folder / f"{part}.parquet")

    def at(self, layer: int | str) -> Layer:
        if layer not in self._layers:
            model = self.classifier.split(layer).on(self._hardware).eval().requires_grad_(False)
            inputs = self.classifier.inputs
            found = (
                collect(model, inputs(self.frame(name)), self._scratch / f"{layer}-{name}")
                for name in _PARTS
            )
            self._layers[layer] = Layer(
                model.head, *(own.to(model.hardware.device) for own in found)
            )
        return self._layers[layer]
