"""The contract for a concept method: fitted on activations and ψ, it returns frozen concepts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import Ablation, mean_ablation
from causalconcept.errors import InputError
from causalconcept.models.split import Head, Hidden
from causalconcept.runtime.checkpoints import Checkpoint

# In numbers, so 400 MB. It holds all of AG News at BERT's pooled vector.
LARGEST_SAMPLE = 100_000_000


class Concepts(ABC):
    """Fitted concepts: a map from activations to scores, and one back.

    Write a subclass as a frozen dataclass of tensors, numbers and such dataclasses, so that it can
    be saved. `encode` and `decode` treat each position alone and keep any leading axes.
    """

    @abstractmethod
    def encode(self, values: Tensor) -> Tensor:
        """Score the concepts, `[..., concepts]`: the paper's p_C (§3.2).

        Args:
            values: Activations `[..., width]`.
        """

    @abstractmethod
    def decode(self, scores: Tensor) -> Tensor:
        """Reconstruct the activations, `[..., width]`: the paper's g_θ (§3.2).

        Args:
            scores: As from `encode`, with 0 for a concept that was removed.
        """

    @property
    @abstractmethod
    def directions(self) -> Tensor:
        """`[concepts, width]`: the way that the activation moves as a concept's score grows."""

    @property
    def explained(self) -> list[int]:
        """The concepts that measures remove and explanations show."""
        return list(range(len(self.directions)))

    def reported(self, probabilities: Tensor) -> Tensor:
        """Give the surrogate's output as ICE (Eq. 8) should read it; by default, unchanged.

        Args:
            probabilities: ψ of the decoded scores, `[..., classes]`.
        """
        return probabilities

    def ablation_fn(self, concepts: list[int], mean: Tensor) -> Ablation:
        """Return the function with which an explainer removes concepts from real activations.

        By default it mean-ablates the span of their directions.

        Args:
            concepts: The indices of the concepts to remove.
            mean: The mean activation, `[width]`.
        """
        return mean_ablation(self.directions[concepts], mean)


@dataclass(frozen=True)
class Budget:
    """The training that every method may spend, so that they are compared fairly.

    Attributes:
        steps: Optimiser steps.
        batch_size: Examples in a step.
        learning_rate: Adam's rate.
        warmup_steps: Extra steps at the start with only the losses that need no ψ, for when ψ is
            expensive.
        checkpoint: Where a method whose steps take long may save its state, or None.
        engine: How CausalConcept, ConceptSHAP and the random controls take their steps, where ψ
            reads a fixed number of positions: "plain", or "stacked", which is faster and rounds
            differently.
    """

    steps: int
    batch_size: int = 128
    learning_rate: float = 3e-4
    warmup_steps: int = 0
    checkpoint: Checkpoint | None = None
    engine: Literal["plain", "stacked"] = "plain"

    def __post_init__(self) -> None:
        if self.engine not in ("plain", "stacked"):
            raise InputError(f"There is no engine '{self.engine}'; choose stacked or plain.")

    def batch_positions(self, train: Activations) -> int:
        """Count the positions that a batch of examples holds, on average.

        Args:
            train: The training activations.
        """
        return round(self.batch_size * float(train.lengths.double().mean()))

    def sample(self, train: Activations, seed: int) -> Tensor:
        """Draw as many positions `[count, width]` as the steps would read, for a method without
        steps.

        Args:
            train: The training activations.
            seed: Decides which are drawn.
        """
        read = (self.steps + self.warmup_steps) * self.batch_positions(train)
        return train.sample(min(read, LARGEST_SAMPLE // train.width), seed)


class ConceptMethod(ABC):
    """A way to find concepts. Write a subclass as a frozen dataclass of its settings.

    Set `concepts_class` to the class that `fit` returns, so that saved concepts can be loaded.
    `leaderboard_search` may hold two other settings, as changes to the fields, for the leaderboard
    to try on its development tasks.
    """

    concepts_class: ClassVar[type[Concepts]]
    leaderboard_search: ClassVar[Sequence[Mapping[str, Any]]] = ()

    @abstractmethod
    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Concepts:
        """Find concepts in a classifier's activations.

        Args:
            train: The training activations, with the model's probabilities for each example.
            head: ψ, from activations to probabilities. It can be differentiated.
            n_concepts: How many concepts to return at most.
            budget: The steps, batch size and learning rate that the method may use.
            seed: The only source of randomness.

        Raises:
            MethodFailedError: If these activations allow no result.
        """


def zero_ablate(scores: Tensor, concepts: list[int]) -> Tensor:
    """Set these concepts' scores to 0 and leave the others alone."""
    return scores.index_fill(-1, torch.tensor(concepts, dtype=torch.long, device=scores.device), 0)


def subtract(concepts: Concepts, values: Tensor, removed: list[int]) -> Tensor:
    """Take from the activations what these concepts add to the decoding, and keep the rest."""
    scores = concepts.encode(values)
    return values + concepts.decode(zero_ablate(scores, removed)) - concepts.decode(scores)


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
        return zero_ablate(self.whole.encode(values), self.dropped)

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
