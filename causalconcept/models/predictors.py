"""A classifier as no more than a function from texts to probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from causalconcept.errors import InputError
from causalconcept.models.holders import unwrap
from causalconcept.models.precision import full_precision
from causalconcept.models.split import Task
from causalconcept.models.wrapped import WrappedModel
from causalconcept.runtime.batching import each_batch, sorted_batches
from causalconcept.runtime.progress import progress
from causalconcept.text.tokens import Parts, batch_of, lengths_of

_TEXTS_PER_CALL = 256
# On a CPU, the smaller batches of a few edited texts waste less on padding.
_CPU_BATCH_POSITIONS = 1024


def _reads_all(texts: Sequence[Parts], _: Sequence[Parts]) -> list[bool]:
    return [False] * len(texts)


@dataclass(frozen=True)
class Predictor:
    name: str
    labels: tuple[str, ...]
    task: Task
    # It is also given a name for its progress bar.
    probabilities: Callable[[Sequence[Parts], str], Tensor]
    # Whether each edit of a text lies past the part that the model reads.
    unread: Callable[[Sequence[Parts], Sequence[Parts]], list[bool]] = _reads_all

    def __call__(self, texts: Sequence[Parts], label: str = "predicting") -> Tensor:
        """Give `[texts, classes]` on the host. A text that is given twice is run once."""
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        if not places:
            return torch.empty(0, len(self.labels))
        return self.probabilities(list(places), label)[[places[text] for text in texts]]


def name_prediction(output: Tensor, labels: Sequence[str], task: Task) -> str | list[str]:
    predicted = task.predict(output)
    if task is Task.SINGLE_LABEL:
        return labels[int(predicted)]
    return [label for label, on in zip(labels, predicted, strict=True) if on]


def network_predictor(wrapped: WrappedModel, batch_size: int | None = None) -> Predictor:
    """Run the network whole, in the way that `wrapped.check` has found to be right."""
    model, device = wrapped.model, wrapped.model.hardware.device

    @full_precision()
    def probabilities(texts: Sequence[Parts], label: str) -> Tensor:
        encoded = wrapped.encoder(texts, with_words=False)
        lengths = lengths_of(encoded)
        if not lengths.all():
            raise InputError("The tokenizer makes no token of one of the texts; remove that text.")
        batches = sorted_batches(lengths, *[_CPU_BATCH_POSITIONS] * (device == "cpu"))
        batches = list(lengths.argsort().split(batch_size)) if batch_size else batches
        found = torch.empty(len(texts), len(wrapped.labels))

        def run(rows: Tensor) -> Tensor:
            return model(batch_of([encoded[row] for row in rows]).to(device))

        for rows, logits in each_batch(progress(batches, label), run):
            found[rows] = model.task.probabilities(logits).cpu()
        if not found.isfinite().all():
            raise InputError("The model's output is not a number; check its weights.")
        return found

    def unread(texts: Sequence[Parts], edited: Sequence[Parts]) -> list[bool]:
        old, new = (wrapped.encoder(own, with_words=False) for own in (texts, edited))
        pairs = zip(old, new, strict=True)
        return [(one.cut or two.cut) and one.tokens.equal(two.tokens) for one, two in pairs]

    name = wrapped.name or type(unwrap(wrapped.original)).__name__
    return Predictor(name, wrapped.labels, model.task, probabilities, unread)


def black_box_predictor(
    model: Any, example: Parts, names: tuple[str, ...] | None, multi_label: bool
) -> Predictor:
    """Take a fitted scikit-learn classifier of texts, or a function from texts to probabilities."""
    function = getattr(model, "predict_proba", model)
    if hasattr(model, "predict") and not hasattr(model, "classes_"):
        raise InputError(
            f"This {type(model).__name__} has no classes_; fit it first, or give a function from "
            "a list of texts to their probabilities."
        )
    if function is model and hasattr(model, "predict"):
        function = partial(_certain_answers, model)
    if not callable(function):
        raise InputError(
            f"A {type(model).__name__} makes no predictions; give a model, a scikit-learn "
            "pipeline, or a function from a list of texts to their probabilities."
        )

    def probabilities(texts: Sequence[Parts], label: str) -> Tensor:
        given = [parts if len(parts) > 1 else parts[0] for parts in texts]
        starts = progress(range(0, len(given), _TEXTS_PER_CALL), label)
        chunks = (given[start : start + _TEXTS_PER_CALL] for start in starts)
        return torch.cat([_checked(function(chunk), len(chunk), multi_label) for chunk in chunks])

    classes = probabilities([example], "").shape[1]
    names = names or tuple(map(str, getattr(model, "classes_", range(classes))))
    if not len(names) == len(set(names)) == classes:
        raise InputError(f"The model has {classes} classes; give that many different label names.")
    task = Task.MULTI_LABEL if multi_label else Task.SINGLE_LABEL
    return Predictor(getattr(model, "__name__", type(model).__name__), names, task, probabilities)


def _certain_answers(model: Any, texts: list[Any]) -> np.ndarray:
    answers = np.asarray(model.predict(texts))
    return answers if answers.ndim == 2 else answers[:, None] == np.asarray(model.classes_)


def _checked(output: Any, count: int, multi_label: bool) -> Tensor:
    wanted = "return one probability for each text, or one for each text and class"
    try:
        values = output.detach().cpu().float() if torch.is_tensor(output) else output
        found = torch.tensor(np.asarray(values, np.float32))
    except (TypeError, ValueError) as error:
        raise InputError(f"The model's answer is no array of numbers; {wanted}.") from error
    if found.ndim not in (1, 2) or len(found) != count:
        shape = list(found.shape)
        raise InputError(f"The model's answer to {count} texts has the shape {shape}; {wanted}.")
    found = found.view(count, -1)
    if not ((found >= 0) & (found <= 1 + 1e-6)).all():
        raise InputError(f"The model's answer has values that are not from 0 to 1; {wanted}.")
    if multi_label:
        return found
    if found.shape[1] == 1:
        return torch.cat([1 - found, found], 1)
    if (found.sum(1) - 1).abs().max() > 0.02:
        raise InputError(
            "The model's probabilities do not add up to 1; if a text can have several classes, "
            "say that it is multi-label."
        )
    return found
