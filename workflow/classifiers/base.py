"""What the jobs need of a classifier: to make, save, load and split it, and to feed it."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from causalconcept.errors import InputError
from causalconcept.models.split import Inputs, SplitModel
from workflow import import_name


class Classifier(ABC):
    """A classifier of the benchmark, from its config entry. Call `create` or `load` first."""

    def __init__(self, settings: dict[str, Any], dataset: dict[str, Any]) -> None:
        self.settings = settings
        self.dataset = dataset

    @abstractmethod
    def create(self, train: pd.DataFrame) -> None:
        """Start from pretrained or random weights."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    @abstractmethod
    def split(self, layer: int | str) -> SplitModel:
        """Split it after a numbered layer, or after the "last"."""

    @abstractmethod
    def inputs(self, frame: pd.DataFrame) -> Inputs: ...


def check_last_layer(name: str, layer: int | str, depth: int) -> None:
    if layer not in ("last", depth):
        raise InputError(f"{name} splits only after its last layer; set layer to {depth}.")


def new_classifier(settings: dict[str, Any], dataset: dict[str, Any]) -> Classifier:
    # Imported by name, so that a job pays only for the architecture that it uses.
    return import_name(settings["class"])(settings, dataset)


def labels_of(frame: pd.DataFrame) -> Tensor:
    return torch.tensor(np.array(frame["label"].tolist()))


def chance_accuracy(dataset: dict[str, Any]) -> float:
    """The accuracy of guessing. The shapes have no label names, as each label is yes or no."""
    return 1 / len(dataset["labels"]) if "labels" in dataset else 0.5
