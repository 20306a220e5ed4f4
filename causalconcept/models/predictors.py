"""A classifier as no more than a function from texts to probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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

# On a CPU, the smaller batches of a few edited texts waste less on padding.
_CPU_BATCH_POSITIONS = 1024


def _reads_all(texts: Sequence[Parts], _: Sequence[Parts]) -> list[bool]:
    return [False] * len(texts)


@dataclass(frozen=True)
class Predictions:
    """A model's outputs, `[texts, classes]` on the host."""

    probabilities: Tensor
    # True at each predicted class. With a tuned threshold, that need not be the likeliest.
    decisions: Tensor

    @classmethod
    def of(cls, probabilities: Tensor, task: Task) -> "Predictions":
        """Decide by the usual rule: the likeliest class, or each label above 0.5."""
        decisions = task.predict(probabilities)
        if task is Task.SINGLE_LABEL:
            decisions = decisions[:, None] == torch.arange(probabilities.shape[1])
        return cls(probabilities, decisions)

    def __getitem__(self, rows: Sequence[int]) -> "Predictions":
        return Predictions(self.probabilities[list(rows)], self.decisions[list(rows)])


@dataclass(frozen=True)
class Predictor:
    name: str
    labels: tuple[str, ...]
    task: Task
    # It is also given a name for its progress bar.
    predict: Callable[[Sequence[Parts], str], Predictions]
    # Whether each edit of a text lies past the part that the model reads.
    unread: Callable[[Sequence[Parts], Sequence[Parts]], list[bool]] = _reads_all

    def __call__(self, texts: Sequence[Parts], label: str = "predicting") -> Predictions:
        """A text that is given twice is run once."""
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        if not places:
            return Predictions.of(torch.empty(0, len(self.labels)), self.task)
        return self.predict(list(places), label)[[places[text] for text in texts]]


def name_prediction(output: Tensor, labels: Sequence[str], task: Task) -> str | list[str]:
    predicted = task.predict(output)
    if task is Task.SINGLE_LABEL:
        return labels[int(predicted)]
    return [label for label, on in zip(labels, predicted, strict=True) if on]


def network_predictor(wrapped: WrappedModel, batch_size: int | None = None) -> Predictor:
    """Run the network whole, in the way that `wrapped.check` has found to be right."""
    model, device = wrapped.model, wrapped.model.hardware.device

    @full_precision()
    def predict(texts: Sequence[Parts], label: str) -> Predictions:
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
        return Predictions.of(found, model.task)

    def unread(texts: Sequence[Parts], edited: Sequence[Parts]) -> list[bool]:
        old, new = (wrapped.encoder(own, with_words=False) for own in (texts, edited))
        pairs = zip(old, new, strict=True)
        return [(one.cut or two.cut) and one.tokens.equal(two.tokens) for one, two in pairs]

    name = wrapped.name or type(unwrap(wrapped.original)).__name__
    return Predictor(name, wrapped.labels, model.task, predict, unread)
