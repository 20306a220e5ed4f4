"""The interface of a concept method: `fit` takes activations and ψ, and returns frozen concepts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import Ablation, mean_ablation
from causalconcept.errors import InputError
from causalconcept.models.split import Head, Hidden, SplitModel
from causalconcept.runtime.checkpoints import Checkpoint

# In float32 values (400 MB), enough for BERT's pooled vectors of all of AG News.
LARGEST_SAMPLE = 100_000_000


class Concepts(ABC):
    """Fitted concepts: an encoder from activations to concept scores, and a decoder back.

    Write a subclass as a frozen dataclass of tensors, numbers and such dataclasses, so that it can
    be saved. `encode` and `decode` act on each position independently and keep any leading axes.
    """

    # The score above which an explainer calls a concept present. By default it is Otsu's threshold.
    present_above: ClassVar[float | None] = None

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
        """`[concepts, width]`: the direction in activation space of each concept."""

    @property
    def explained(self) -> list[int]:
        """The indices of the concepts that are evaluated and shown in explanations."""
        return list(range(len(self.directions)))

    def reported(self, probabilities: Tensor) -> Tensor:
        """Post-process the surrogate's output for ICE (Eq. 8). The default is the identity.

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
    """The training budget, which is the same for every method so that comparisons are fair.

    Attributes:
        steps: The number of optimizer steps.
        batch_size: Examples per step.
        learning_rate: Adam's learning rate.
        warmup_steps: Extra steps at the start with only the losses that do not run ψ, for when ψ is
            expensive.
        checkpoint: Where a slow method may save its training state, or None.
        engine: How CausalConcept, ConceptSHAP and the random controls are trained if ψ reads a
            fixed number of positions: "plain" (one fit at a time) or "stacked" (many fits as one
            batched model, which is faster and rounds differently).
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
        """Return the mean number of positions (tokens) in a batch.

        Args:
            train: The training activations.
        """
        return round(self.batch_size * float(train.lengths.double().mean()))

    def sample(self, train: Activations, seed: int) -> Tensor:
        """Sample as many positions `[count, width]` as training would see.

        It is for methods that take no gradient steps, such as PCA.

        Args:
            train: The training activations.
            seed: Seeds the sample.
        """
        read = (self.steps + self.warmup_steps) * self.batch_positions(train)
        return train.sample(min(read, LARGEST_SAMPLE // train.width), seed)


class ConceptMethod(ABC):
    """A concept discovery method. Write a subclass as a frozen dataclass of its hyperparameters.

    Set `concepts_class` to the class that `fit` returns, so that saved concepts can be loaded.
    `leaderboard_search` may hold two dicts of alternative hyperparameters, which the leaderboard
    tries on its development tasks.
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
            head: ψ, from activations to probabilities. It is differentiable.
            n_concepts: How many concepts to return at most.
            budget: The steps, batch size and learning rate that the method may use.
            seed: The only source of randomness.

        Raises:
            MethodFailedError: If these activations allow no result.
        """

    def fit_layers(
        self,
        train: Activations,
        models: Mapping[int | str, SplitModel],
        n_concepts: int,
        budget: Budget,
        seed: int,
    ) -> dict[int | str, Concepts]:
        """Find concepts at any of several layers. By default, `fit` finds them all at the first.

        Args:
            train: The training activations at the first layer.
            models: The classifier, split at that layer and then at some higher ones.
            n_concepts: How many concepts to return at most, over all layers.
            budget: As for `fit`.
            seed: The only source of randomness.

        Returns:
            The concepts by layer, starting with the first.
        """
        layer, model = next(iter(models.items()))
        return {layer: self.fit(train, model.head, n_concepts, budget, seed)}


def zero_ablate(scores: Tensor, concepts: list[int]) -> Tensor:
    """Set some concepts' scores to 0: the treatment cᵢ = 0 of Eq. 2.

    Args:
        scores: `[..., concepts]`.
        concepts: The indices of the concepts to ablate.
    """
    return scores.index_fill(-1, torch.tensor(concepts, dtype=torch.long, device=scores.device), 0)


def subtract(concepts: Concepts, values: Tensor, removed: list[int]) -> Tensor:
    """Ablate concepts through the decoder, keeping the reconstruction error.

    With s = encode(x), the result is x + decode(s | removed = 0) − decode(s).

    Args:
        concepts: The fitted concepts.
        values: The activations x, `[..., width]`.
        removed: The indices of the concepts to ablate.
    """
    scores = concepts.encode(values)
    return values + concepts.decode(zero_ablate(scores, removed)) - concepts.decode(scores)


def upward_signs(scores: Tensor) -> Tensor:
    """Return the sign `[concepts]` that makes each concept's scores positively skewed.

    Scores are max-pooled over positions, which would miss a long negative tail.

    Args:
        scores: `[positions, concepts]`, of arbitrary sign, as from PCA.
    """
    return torch.where((scores - scores.mean(0)).pow(3).mean(0) < 0, -1, 1).to(scores)


def input_scores(concepts: Concepts, hidden: Hidden) -> Tensor:
    """Max-pool the concept scores over each example's positions, `[examples, concepts]`.

    Args:
        concepts: The fitted concepts.
        hidden: A batch of activations.
    """
    return concepts.encode(hidden.values).masked_fill(~hidden.mask[..., None], -torch.inf).amax(1)


@torch.no_grad()
def all_input_scores(concepts: Concepts, data: Activations) -> Tensor:
    """Return `input_scores` for a whole data set, on the CPU.

    Args:
        concepts: The fitted concepts.
        data: The activations.
    """
    scores = torch.empty(len(data), len(concepts.directions))
    for rows, hidden in data.batches("scoring"):
        scores[rows] = input_scores(concepts, hidden).cpu()
    return scores


@dataclass(frozen=True)
class Pruned(Concepts):
    """Concepts of which some are permanently zero-ablated. The rest keep their indices.

    Attributes:
        whole: The concepts before pruning.
        dropped: The indices of the pruned ones.
    """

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
