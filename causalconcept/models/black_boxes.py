"""The `Predictor` for a scikit-learn classifier or a plain function."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.sparse import issparse
from torch import Tensor

from causalconcept.errors import InputError, first_line
from causalconcept.models.predictor import Predictions, Predictor, checked_labels
from causalconcept.models.setup import Setup
from causalconcept.models.task import Task
from causalconcept.runtime.progress import progress
from causalconcept.text.matching import Parts

_TEXTS_PER_CALL = 256
# One class of a scikit-learn model: the index of an output of `predict`, and its value.
Column = tuple[int, Any]


class BlackBoxPredictor(Predictor):
    """Calls a fitted scikit-learn classifier of texts, or a function from texts to probabilities.

    Args:
        model: The classifier or function.
        example: A text to classify at once, which shows the number of classes.
        setup: The user's options. Only `label_names` and `multi_label` apply.
    """

    def __init__(self, model: Any, example: Parts, setup: Setup) -> None:
        self.display_name = getattr(model, "__name__", type(model).__name__)
        self.task = Task.MULTI_LABEL if setup.multi_label else Task.SINGLE_LABEL
        names: Any
        if hasattr(model, "predict"):
            columns, self.first = _columns_and_outputs(model, _unpacked([example]))
            if columns[-1][0] > 0:
                self.task = Task.MULTI_LABEL
            self._call, names = partial(_call_estimator, model, columns), _names(columns)
        elif callable(function := getattr(model, "predict_proba", model)):
            self._call = partial(_call_function, function, self.task)
            self.first = self._call(_unpacked([example]))
            names = getattr(getattr(function, "__self__", model), "classes_", None)
        else:
            raise InputError(
                f"A {type(model).__name__} makes no predictions; give a model, a scikit-learn "
                "pipeline, or a function from a list of texts to their probabilities."
            )
        classes = self.first.probabilities.shape[1]
        names = range(classes) if names is None or np.ndim(names[0]) else names
        self.labels = checked_labels(setup.label_names or names, classes)

    def _predict(self, texts: Sequence[Parts], description: str) -> Predictions:
        starts = progress(range(0, len(texts), _TEXTS_PER_CALL), description)
        outputs = [self._call(_unpacked(texts[at : at + _TEXTS_PER_CALL])) for at in starts]
        return Predictions(
            torch.cat([own.probabilities for own in outputs]),
            torch.cat([own.decisions for own in outputs]),
        )


def _unpacked(texts: Sequence[Parts]) -> list[Any]:
    """Convert texts to what a user's model takes: strings, or tuples for pairs."""
    return [parts if len(parts) > 1 else parts[0] for parts in texts]


def _call_function(function: Callable[..., Any], task: Task, texts: list[Any]) -> Predictions:
    return Predictions.of(
        _checked_probabilities(function(texts), len(texts), task is Task.MULTI_LABEL), task
    )


def _last_step(model: Any, texts: Any) -> tuple[Any, Any]:
    """Run a pipeline's first steps, which may cost money, once for both of its outputs."""
    if type(model).__name__ != "Pipeline" or not type(model).__module__.startswith("sklearn."):
        return model, texts
    for _, step in model.steps[:-1]:
        texts = texts if step in (None, "passthrough") else step.transform(texts)
    return model[-1], texts


def _columns_and_outputs(model: Any, example: list[Any]) -> tuple[list[Column], Predictions]:
    """List an estimator's classes. In a multi-output model, a 0/1 output is a single label."""
    if not hasattr(model, "classes_"):
        raise InputError(
            f"This {type(model).__name__} has no classes_; fit it first, or give a function from "
            "a list of texts to their probabilities."
        )
    try:
        last, features = _last_step(model, example)
        classes, values = model.classes_, _predicted_values(last, features, 1)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"This {type(model).__name__} cannot classify texts ({first_line(error)}); give a "
            "pipeline that starts with its vectoriser."
        ) from error
    outputs = values.shape[1]
    if np.ndim(classes[0]) == 0:
        classes = [classes] if outputs == 1 else [[0, 1]] * outputs
    columns = [
        (output, value)
        for output, own in enumerate(classes)
        for value in ([1] if outputs > 1 and set(own) <= {0, 1} else own)
    ]
    return columns, _predictions(last, features, values, columns)


def _names(columns: list[Column]) -> list[str]:
    if columns[-1][0] == 0:
        return [str(value) for _, value in columns]
    one_each = len(columns) == columns[-1][0] + 1
    return [str(output) if one_each else f"{output}={value}" for output, value in columns]


def _predicted_values(model: Any, features: Any, count: int) -> np.ndarray:
    values = model.predict(features)
    return np.asarray(values.toarray() if issparse(values) else values).reshape(count, -1)


def _call_estimator(model: Any, columns: list[Column], texts: list[Any]) -> Predictions:
    last, features = _last_step(model, texts)
    return _predictions(last, features, _predicted_values(last, features, len(texts)), columns)


def _predictions(
    model: Any, features: Any, outputs: np.ndarray, columns: list[Column]
) -> Predictions:
    """Take decisions from `predict`, which may differ from the argmax of `predict_proba`."""
    decisions = torch.tensor(np.stack([outputs[:, index] == value for index, value in columns], 1))
    if outputs.shape[1] == 1 and not decisions.any(1).all():
        raise InputError("The model's predict gives a value that is not among its classes_.")
    if not hasattr(model, "predict_proba"):
        return Predictions(decisions.float(), decisions)
    probabilities = model.predict_proba(features)
    if np.ndim(model.classes_[0]) and np.ndim(probabilities[0]) == 2:  # an array for each output
        picked = (
            probabilities[index] @ (model.classes_[index] == value) for index, value in columns
        )
        probabilities = np.stack(list(picked), 1)
    probabilities = probabilities.toarray() if issparse(probabilities) else probabilities
    return Predictions(
        _checked_probabilities(probabilities, len(outputs), outputs.shape[1] > 1), decisions
    )


def _checked_probabilities(output: Any, count: int, multi_label: bool) -> Tensor:
    """Validate a model's output, and return it as `[texts, classes]`."""
    advice = "return one probability for each text, or one for each text and class"
    try:
        values = output.detach().cpu().float() if torch.is_tensor(output) else output
        probabilities = torch.tensor(np.asarray(values, np.float32))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The model's output is no array of numbers; {advice}. For a model that writes text, "
            "use causalconcept.socrat.explain."
        ) from error
    if probabilities.ndim not in (1, 2) or len(probabilities) != count:
        shape = list(probabilities.shape)
        raise InputError(f"The model's output for {count} texts has the shape {shape}; {advice}.")
    probabilities = probabilities.view(count, -1)
    if not ((probabilities >= 0) & (probabilities <= 1 + 1e-6)).all():
        raise InputError(f"The model's output has values that are not from 0 to 1; {advice}.")
    if multi_label:
        return probabilities
    if probabilities.shape[1] == 1:
        return torch.cat([1 - probabilities, probabilities], 1)
    if (probabilities.sum(1) - 1).abs().max() > 0.02:
        raise InputError(
            "The model's probabilities do not add up to 1; if a text can have several classes, "
            "say that it is multi-label."
        )
    return probabilities
