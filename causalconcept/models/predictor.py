"""The `Predictor` interface: a classifier as a function from texts to probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.errors import InputError
from causalconcept.models.task import Task
from causalconcept.text.matching import Parts


@dataclass(frozen=True)
class Predictions:
    """A classifier's outputs for some texts, on the CPU.

    Attributes:
        probabilities: `[texts, classes]`.
        decisions: `[texts, classes]`, true at each predicted class. With a tuned threshold, that
            need not be the most probable one.
    """

    probabilities: Tensor
    decisions: Tensor

    @classmethod
    def of(cls, probabilities: Tensor, task: Task) -> "Predictions":
        """Apply the default decision rule: the argmax, or a threshold of 0.5 on each label.

        Args:
            probabilities: `[texts, classes]`.
            task: Whether the classifier is single-label or multi-label.
        """
        decisions = task.predict(probabilities)
        if task is Task.SINGLE_LABEL:
            decisions = decisions[:, None] == torch.arange(probabilities.shape[1])
        return cls(probabilities, decisions)

    def __getitem__(self, rows: Sequence[int]) -> "Predictions":
        return Predictions(self.probabilities[list(rows)], self.decisions[list(rows)])


class Predictor(ABC):
    """A classifier of texts. This is all that cues, `probe` and the checks of `repair` need.

    `loading.load_predictor` makes one from any supported model.

    Attributes:
        display_name: The model's name in reports.
        labels: The class names, in the order of the output's columns.
        task: Whether it is single-label or multi-label.
    """

    display_name: str
    labels: tuple[str, ...]
    task: Task

    @property
    def n_decisions(self) -> int:
        """The number of classes. A multi-label model's count twice, as present and as absent."""
        return len(self.labels) * (2 if self.task is Task.MULTI_LABEL else 1)

    def __call__(self, texts: Sequence[Parts], description: str = "predicting") -> Predictions:
        """Classify texts. Duplicates are run only once.

        Args:
            texts: Each is a tuple of one text, or of the two texts of a pair.
            description: The title of the progress bar.
        """
        indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        if not indices:
            return Predictions.of(torch.empty(0, len(self.labels)), self.task)
        return self._predict(list(indices), description)[[indices[text] for text in texts]]

    @abstractmethod
    def _predict(self, texts: Sequence[Parts], description: str) -> Predictions:
        """Classify one or more distinct texts."""

    def edit_is_truncated(self, texts: Sequence[Parts], edited: Sequence[Parts]) -> list[bool]:
        """For each text, whether its edit lies beyond the model's length limit.

        Args:
            texts: The original texts.
            edited: An edited version of each.
        """
        return [False] * len(texts)

    def class_names(self, decisions: Tensor) -> str | list[str]:
        """Return the predicted class's name, or a list of names for a multi-label model.

        Args:
            decisions: One row of `Predictions.decisions`.
        """
        names = [label for label, on in zip(self.labels, decisions, strict=True) if on]
        return names if self.task is Task.MULTI_LABEL else names[0]


def checked_labels(names: Sequence[object], classes: int) -> tuple[str, ...]:
    """Return the class names as strings, and refuse them unless each class has its own."""
    labels = tuple(map(str, names))
    if not len(labels) == len(set(labels)) == classes:
        raise InputError(f"The model has {classes} classes; give that many different label names.")
    return labels
