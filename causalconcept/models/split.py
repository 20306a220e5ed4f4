"""The contract for a split model: ψ(φ(x)) equals the unsplit network."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor, nn

from causalconcept.models.task import Task as Task
from causalconcept.runtime.batching import Batch as Batch
from causalconcept.runtime.hardware import Hardware


class Hidden(NamedTuple):
    """A batch of activations.

    Attributes:
        values: `[examples, positions, width]`.
        mask: `[examples, positions]`, false at padding.
    """

    values: Tensor
    mask: Tensor

    @classmethod
    def unpadded(cls, values: Tensor) -> "Hidden":
        """Wrap `values` `[examples, positions, width]` in which no position is padding."""
        return cls(values, values.new_ones(values.shape[:2], dtype=torch.bool))

    def with_values(self, values: Tensor, rows: Tensor | None = None) -> "Hidden":
        """Give other `values` for the same examples, or for those at `rows`, to hand to ψ."""
        return Hidden(values, self.mask if rows is None else self.mask[rows])


class HiddenWithTokens(Hidden):
    """Activations that keep their texts' tokens, for a ψ that reads those too, as BART's does."""

    tokens: Batch

    @classmethod
    def of(cls, values: Tensor, tokens: Batch) -> "HiddenWithTokens":
        hidden = cls(values, tokens.mask)
        hidden.tokens = tokens
        return hidden

    def with_values(self, values: Tensor, rows: Tensor | None = None) -> Hidden:
        tokens = self.tokens if rows is None else self.tokens.map(lambda part: part[rows])
        return self.of(values, tokens)


class Inputs(Protocol):
    """Rows that a model can read."""

    @property
    def lengths(self) -> Tensor:
        """The size of each row in tokens, or in whatever else sets its cost."""

    def batch(self, rows: Tensor) -> Batch:
        """The examples at `rows`, padded."""


@dataclass(frozen=True)
class Targets:
    """Concepts to trace back to an input."""

    directions: Tensor  # [concepts, width]
    score: Callable[[Tensor], Tensor]  # [positions, width] to [positions, concepts]


class Head(nn.Module, ABC):
    """ψ: the part of a classifier above the split. Calling it gives class probabilities."""

    task = Task.SINGLE_LABEL

    @abstractmethod
    def logits(self, hidden: Hidden) -> Tensor:
        """Give the logits `[examples, classes]` of the activations `hidden`."""

    def forward(self, hidden: Hidden) -> Tensor:
        """Give the probabilities `[examples, classes]` of the activations `hidden`."""
        return self.task.probabilities(self.logits(hidden))

    def logits_after(self, features: Hidden, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Give the logits of `features @ weight.T + bias`, which a head may know a shorter way to.

        Args:
            features: A decoder's hidden units.
            weight: Its output layer's weight, `[width, units]`.
            bias: Its output layer's bias, or None.
        """
        values = nn.functional.linear(features.values, weight, bias)
        return self.logits(features.with_values(values))

    def for_fitting(self, sample: Tensor) -> "Head":
        """Give a cheaper head that is close to this one near `sample` `[positions, width]`."""
        return self


class DenseHead(Head):
    """A head that reads all positions side by side, so it needs a fixed number of them."""

    def __init__(self, layers: nn.Module, task: Task = Task.SINGLE_LABEL) -> None:
        super().__init__()
        self.layers = layers
        self.task = task

    def logits(self, hidden: Hidden) -> Tensor:
        return self.layers(hidden.values.flatten(1))


class PooledHead(Head):
    """A head that reads one position, and starts with a linear map."""

    @property
    @abstractmethod
    def linear(self) -> tuple[Tensor, Tensor]:
        """The map's weight `[outputs, width]` and bias."""

    def after_linear(self, outputs: Tensor) -> Tensor:
        """The logits, from the map's outputs `[examples, outputs]`."""
        return outputs


class LinearHead(PooledHead):
    """One linear layer on one position."""

    def __init__(self, layers: nn.Linear, dropout: nn.Module | None = None) -> None:
        super().__init__()
        self.layers = layers
        self.dropout = dropout or nn.Identity()

    def logits(self, hidden: Hidden) -> Tensor:
        return self.layers(self.dropout(hidden.values[:, 0]))

    @property
    def linear(self) -> tuple[Tensor, Tensor]:
        weight, bias = self.layers.weight, self.layers.bias
        return weight, weight.new_zeros(len(weight)) if bias is None else bias

    def logits_after(self, features: Hidden, weight: Tensor, bias: Tensor | None) -> Tensor:
        """With a few classes, the product of the two maps costs far less than the first alone."""
        offset = self.layers.bias if bias is None else self.layers(bias)
        return nn.functional.linear(features.values[:, 0], self.layers.weight @ weight, offset)


class SplitModel(nn.Module, ABC):
    """A classifier split at one layer into φ and ψ (`head`). Calling it gives logits.

    `relevance_rule` names the rule in `attribution.rules` that traces its concepts back to the
    input. A subclass may instead bring its own, as a method `relevance(example, targets)`.
    """

    head: Head
    hardware = Hardware()
    relevance_rule = "token_scores"

    @abstractmethod
    def phi(self, batch: Batch) -> Hidden:
        """φ: the activations of `batch` at the layer."""

    def forward(self, batch: Batch) -> Tensor:
        return self.head.logits(self.phi(batch))

    def on(self, hardware: Hardware) -> Self:
        self.hardware = hardware
        return self.to(hardware.device)
