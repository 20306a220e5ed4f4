"""Texts with the model's answers to them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from causalconcept.models.predictor import Predictions, Predictor
from causalconcept.models.task import Task
from causalconcept.reading.rows import Row
from causalconcept.text.matching import Phrase, fold
from causalconcept.text.segmentation import unit_spans

# Explanations keep six decimals, so log-odds mean nothing beyond this.
_LARGEST_LOG_ODDS = 12
# No model reads further, and counting the words of a book would take long.
COUNTED_CHARACTERS = 5000


def log_odds(probabilities: Tensor, task: Task) -> Tensor:
    """`[texts, classes]`: each class against the rest."""
    values = probabilities.double()
    whole = values.sum(1, keepdim=True) if task is Task.SINGLE_LABEL else 1
    odds = values.clamp(min=1e-9).log() - (whole - values).clamp(min=1e-9).log()
    return odds.clamp(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)


@dataclass(frozen=True)
class Corpus:
    """The rows are in random order, so the first few of any kind are a fair sample."""

    predictor: Predictor
    rows: list[Row]
    predictions: Predictions

    @classmethod
    def predict(cls, predictor: Predictor, rows: list[Row]) -> "Corpus":
        return cls(predictor, rows, predictor([row.parts for row in rows], "reading the texts"))

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, places: Sequence[int]) -> "Corpus":
        rows = [self.rows[place] for place in places]
        return replace(self, rows=rows, predictions=self.predictions[places])

    @property
    def probabilities(self) -> Tensor:
        return self.predictions.probabilities

    @property
    def predicted(self) -> Tensor:
        return self.predictions.decisions

    @cached_property
    def classes(self) -> dict[str, Tensor]:
        """Mask the rows of each predicted class. Each of several labels has two: on and off."""
        masks = dict(zip(self.predictor.labels, self.predicted.T, strict=True))
        if self.predictor.task is Task.MULTI_LABEL:
            masks |= {f"not {label}": ~mask for label, mask in masks.items()}
        return {name: mask for name, mask in masks.items() if mask.any()}

    @cached_property
    def labelled(self) -> Tensor:
        return torch.tensor([row.label is not None for row in self.rows], dtype=torch.bool)

    @cached_property
    def labels(self) -> Tensor:
        """`[texts, classes]`, true at each class that a text is labelled with."""
        given = ([row.label] if isinstance(row.label, str) else row.label for row in self.rows)
        marks = [[name in (own or ()) for name in self.predictor.labels] for own in given]
        return torch.tensor(marks, dtype=torch.bool).view_as(self.probabilities)

    @property
    def right(self) -> Tensor:
        return (self.predicted == self.labels).all(1)

    def having(self, phrase: Phrase) -> Tensor:
        found = [phrase.occurs_in(row.parts) for row in self.rows]
        return torch.tensor(found, dtype=torch.bool)

    def ngrams(self, longest: int) -> dict[str, list[int]]:
        """Map each run of up to `longest` words and marks, folded, to its rows' places."""
        places = defaultdict(list)
        for place, row in enumerate(self.rows):
            for ngram in dict.fromkeys(_ngrams(row.parts, longest)):
                places[ngram].append(place)
        return places

    def association(self, owners: Sequence[Sequence[int]]) -> Tensor:
        """`[groups, classes]`: by how many standard errors each group of rows favours a class."""
        sizes = torch.tensor(list(map(len, owners)), dtype=torch.long)
        places = torch.tensor([place for group in owners for place in group], dtype=torch.long)
        predicted = self.predicted.float()
        counts = torch.zeros(len(owners), predicted.shape[1])
        counts.index_add_(0, torch.repeat_interleave(sizes), predicted[places])
        usual, size = predicted.mean(0), sizes[:, None]
        variance = size * (1 - size / len(self)) * usual * (1 - usual)
        return (counts - size * usual) / (variance + 0.5).sqrt()


def _ngrams(parts: Iterable[str], longest: int) -> Iterable[str]:
    for part in parts:
        text = " ".join(part[:COUNTED_CHARACTERS].split())
        spans = list(unit_spans(text))
        for first, (start, _) in enumerate(spans):
            yield from (fold(text[start:end]) for _, end in spans[first : first + longest])


def places_where(mask: Tensor) -> list[int]:
    return mask.nonzero()[:, 0].tolist()
