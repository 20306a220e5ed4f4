"""The contract for a concept method: fitted on activations and ψ, it returns frozen concepts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.models.split import Head, Hidden
from causalconcept.runtime.checkpoints import Checkpoint

# In numbers, so 400 MB. It holds all of AG News at BERT's pooled vector.
LARGEST_SAMPLE = 100_000_000


class Concepts(ABC):
    """Write one as a frozen dataclass of tensors, numbers and such dataclasses, so it can be saved.

    `encode` and `decode` treat each position alone and keep any leading axes.
    """

    @abstractmethod
    def encode(self, values: Tensor) -> Tensor:
        """Activations `[..., width]` to scores `[..., concepts]`."""

    @abstractmethod
    def decode(self, scores: Tensor) -> Tensor:
        """Scores to activations."""

    @property
    @abstractmethod
    def directions(self) -> Tensor:
        """`[concepts, width]`: the way that the activation moves as a concept's score grows."""

    @property
    def explained(self) -> list[int]:
        """The concepts that measures remove and explanations show."""
        return list(range(len(self.directions)))

    def reported(self, probabilities: Tensor) -> Tensor:
        """The surrogate's output as ICE reads it."""
        return probabilities


@dataclass(frozen=True)
class Budget:
    """What every method may spend."""

    steps: int
    batch_size: int = 128
    learning_rate: float = 3e-4
    # Extra steps at the start with only the losses that need no ψ, for when ψ is expensive.
    warmup_steps: int = 0
    checkpoint: Checkpoint | None = None  # for a method whose steps take long

    def batch_positions(self, train: Activations) -> int:
        """How many positions a batch of examples holds, on average."""
        return round(self.batch_size * float(train.lengths.double().mean()))

    def sample(self, train: Activations, seed: int) -> Tensor:
        """As many different positions as the steps would read, for a method that needs no ψ."""
        read = (self.steps + self.warmup_steps) * self.batch_positions(train)
        return train.sample(min(read, LARGEST_SAMPLE // train.width), seed)


class ConceptMethod(ABC):
    """Write one as a frozen dataclass of its settings."""

    concepts_class: ClassVar[type[Concepts]]

    @abstractmethod
    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Concepts:
        """Raise `MethodFailedError` if these activations allow no result."""


def remove(scores: Tensor, concepts: list[int]) -> Tensor:
    """Set these concepts' scores to 0 and leave the others alone."""
    return scores.index_fill(-1, torch.tensor(concepts, dtype=torch.long, device=scores.device), 0)


def upward_signs(scores: Tensor) -> Tensor:
    """For scores `[positions, concepts]` of arbitrary sign, the signs that turn long tails up.

    An input's score is the largest over its positions, which would not see a tail that points down.
    """
    return torch.where((scores - scores.mean(0)).pow(3).mean(0) < 0, -1, 1).to(scores)


def input_scores(concepts: Concepts, hidden: Hidden) -> Tensor:
    """`[examples, concepts]`: a concept's score for a whole input is its largest."""
    return concepts.encode(hidden.values).masked_fill(~hidden.mask[..., None], -torch.inf).amax(1)


@torch.no_grad()
def all_input_scores(concepts: Concepts, data: Activations) -> Tensor:
    """`input_scores` of every example, on the host."""
    scores = torch.empty(len(data), len(concepts.directions))
    for rows, hidden in data.batches("scoring"):
        scores[rows] = input_scores(concepts, hidden).cpu()
    return scores


@dataclass(frozen=True)
class Pruned(Concepts):
    """Concepts with some removed for good. The rest keep their numbers."""

    whole: Concepts
    dropped: list[int]

    def encode(self, values: Tensor) -> Tensor:
        return remove(self.whole.encode(values), self.dropped)

    def decode(self, scores: Tensor) -> Tensor:
        return self.whole.decode(scores)

    def reported(self, probabilities: Tensor) -> Tensor:
        return self.whole.reported(probabilities)

    @property
    def directions(self) -> Tensor:
        return self.whole.directions

    @property
    def explained(self) -> list[int]:
        return [concept for concept in self.whole.explained if concept not in self.dropped]
