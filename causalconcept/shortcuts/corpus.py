"""Texts with a model's predictions for them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from causalconcept.models.predictor import Predictions, Predictor
from causalconcept.models.task import Task
from causalconcept.reading.rows import Row
from causalconcept.text.matching import Parts, Phrase, fold
from causalconcept.text.segmentation import unit_spans

# Explanations keep six decimals, so log-odds mean nothing beyond this.
_LARGEST_LOG_ODDS = 12
# N-grams are counted only this far into a text, which is beyond most models' length limits.
COUNTED_CHARACTERS = 5000


def log_odds(probabilities: Tensor, task: Task) -> Tensor:
    """Each class's log-odds against the rest, `[texts, classes]`."""
    values = probabilities.double()
    total = values.sum(1, keepdim=True) if task is Task.SINGLE_LABEL else 1
    odds = values.clamp(min=1e-9).log() - (total - values).clamp(min=1e-9).log()
    return odds.clamp(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)


@dataclass(frozen=True)
class Corpus:
    """Texts with a predictor's outputs. The rows are shuffled, so any prefix is a random sample."""

    predictor: Predictor
    rows: list[Row]
    predictions: Predictions

    @classmethod
    def predict(cls, predictor: Predictor, rows: list[Row]) -> "Corpus":
        return cls(predictor, rows, predictor([row.parts for row in rows], "reading the texts"))

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, indices: Sequence[int]) -> "Corpus":
        rows = [self.rows[index] for index in indices]
        return replace(self, rows=rows, predictions=self.predictions[indices])

    def where(self, mask: Tensor, limit: int | None = None) -> "Corpus":
        """The rows at which `mask` is true, or the first `limit` of them."""
        return self.select(indices_where(mask)[:limit])

    @property
    def texts(self) -> list[Parts]:
        return [row.parts for row in self.rows]

    @property
    def probabilities(self) -> Tensor:
        return self.predictions.probabilities

    @property
    def predicted(self) -> Tensor:
        return self.predictions.decisions

    @cached_property
    def classes(self) -> dict[str, Tensor]:
        """A row mask for each predicted class. A multi-label model has "X" and "not X" for each."""
        masks = dict(zip(self.predictor.labels, self.predicted.T, strict=True))
        if self.predictor.task is Task.MULTI_LABEL:
            masks |= {f"not {label}": ~mask for label, mask in masks.items()}
        return {name: mask for name, mask in masks.items() if mask.any()}

    @cached_property
    def labelled(self) -> Tensor:
        return torch.tensor([row.label is not None for row in self.rows], dtype=torch.bool)

    @cached_property
    def labels(self) -> Tensor:
        """The true labels as a mask, `[texts, classes]`."""
        given = ([row.label] if isinstance(row.label, str) else row.label for row in self.rows)
        mask = [[name in (names or ()) for name in self.predictor.labels] for names in given]
        return torch.tensor(mask, dtype=torch.bool).view_as(self.probabilities)

    @property
    def correct(self) -> Tensor:
        """Whether each prediction equals its label."""
        return (self.predicted == self.labels).all(1)

    @property
    def false_positives(self) -> Tensor:
        """`[texts, classes]`: where a class is predicted that a labelled text does not have."""
        return self.predicted & ~self.labels & self.labelled[:, None]

    def containing(self, phrase: Phrase) -> Tensor:
        """A mask of the rows that contain the phrase."""
        return torch.tensor(list(map(phrase.occurs_in, self.texts)), dtype=torch.bool)

    def ngrams(self, longest: int) -> dict[str, list[int]]:
        """Map each case-folded n-gram of up to `longest` words and marks to its row indices."""
        indices = defaultdict(list)
        for index, row in enumerate(self.rows):
            for ngram in dict.fromkeys(_ngrams(row.parts, longest)):
                indices[ngram].append(index)
        return indices

    def association(self, groups: Sequence[Sequence[int]], marked: Tensor | None = None) -> Tensor:
        """`[groups, classes]`: the z-score of each class's count in each group of row indices.

        It counts predictions, or else what is `marked` in a mask of the same shape.
        """
        sizes = torch.tensor(list(map(len, groups)), dtype=torch.long)
        indices = torch.tensor([index for group in groups for index in group], dtype=torch.long)
        predicted = (self.predicted if marked is None else marked).float()
        counts = torch.zeros(len(groups), predicted.shape[1])
        counts.index_add_(0, torch.repeat_interleave(sizes), predicted[indices])
        base_rate, size = predicted.mean(0), sizes[:, None]
        variance = size * (1 - size / len(self)) * base_rate * (1 - base_rate)
        return (counts - size * base_rate) / (variance + 0.5).sqrt()


def _ngrams(parts: Iterable[str], longest: int) -> Iterable[str]:
    for part in parts:
        text = " ".join(part[:COUNTED_CHARACTERS].split())
        spans = list(unit_spans(text))
        for first, (start, _) in enumerate(spans):
            yield from (fold(text[start:end]) for _, end in spans[first : first + longest])


def indices_where(mask: Tensor) -> list[int]:
    return mask.nonzero()[:, 0].tolist()
