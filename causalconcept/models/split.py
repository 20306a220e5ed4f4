"""The interface of a split model, in which ψ(φ(x)) equals the unsplit network's output."""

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
        """Wrap activations that have no padding.

        Args:
            values: `[examples, positions, width]`.
        """
        return cls(values, values.new_ones(values.shape[:2], dtype=torch.bool))

    def with_values(self, values: Tensor, rows: Tensor | None = None) -> "Hidden":
        """Return these examples with other activations. Use this to make any input for ψ.

        Args:
            values: The new activations.
            rows: The indices of the examples that they belong to. By default all, in order.
        """
        return Hidden(values, self.mask if rows is None else self.mask[rows])


class HiddenWithTokens(Hidden):
    """Activations with their token ids, for a ψ that also reads those, as BART's decoder does."""

    tokens: Batch

    @classmethod
    def of(cls, values: Tensor, tokens: Batch) -> "HiddenWithTokens":
        """Attach tokens to their activations.

        Args:
            values: The activations.
            tokens: The batch that they came from.
        """
        hidden = cls(values, tokens.mask)
        hidden.tokens = tokens
        return hidden

    def with_values(self, values: Tensor, rows: Tensor | None = None) -> Hidden:
        tokens = self.tokens if rows is None else self.tokens.map(lambda part: part[rows])
        return self.of(values, tokens)


class Inputs(Protocol):
    """A data set of model inputs."""

    @property
    def lengths(self) -> Tensor:
        """Each example's length in tokens, or another measure of its cost."""

    def batch(self, rows: Tensor) -> Batch:
        """Return a padded batch.

        Args:
            rows: The examples' indices.
        """


@dataclass(frozen=True)
class Targets:
    """The concepts to attribute to an input."""

    directions: Tensor  # [concepts, width]
    score: Callable[[Tensor], Tensor]  # [positions, width] to [positions, concepts]


class Head(nn.Module, ABC):
    """ψ: the part of a classifier above the split. Calling it gives class probabilities."""

    task = Task.SINGLE_LABEL

    @abstractmethod
    def logits(self, hidden: Hidden) -> Tensor:
        """Return the logits, `[examples, classes]`.

        Args:
            hidden: The activations at the split.
        """

    def forward(self, hidden: Hidden) -> Tensor:
        """Return the probabilities, `[examples, classes]`.

        Args:
            hidden: The activations at the split.
        """
        return self.task.probabilities(self.logits(hidden))

    def logits_after(self, features: Hidden, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Return the logits of `features @ weight.T + bias`. A linear head fuses the two products.

        Args:
            features: A decoder's hidden units.
            weight: Its output layer's weight, `[width, units]`.
            bias: Its output layer's bias, or None.
        """
        values = nn.functional.linear(features.values, weight, bias)
        return self.logits(features.with_values(values))

    def for_fitting(self, sample: Tensor) -> "Head":
        """Return a cheaper approximation of this head for training, or the head itself.

        Args:
            sample: Activations `[positions, width]` on which the approximation should hold.
        """
        return self


class DenseHead(Head):
    """A head on the flattened activations, which needs a fixed number of positions.

    Args:
        layers: Maps `[examples, positions * width]` to logits.
        task: Whether it is single-label or multi-label.
    """

    def __init__(self, layers: nn.Module, task: Task = Task.SINGLE_LABEL) -> None:
        super().__init__()
        self.layers = layers
        self.task = task

    def logits(self, hidden: Hidden) -> Tensor:
        return self.layers(hidden.values.flatten(1))


class PooledHead(Head):
    """A head on one pooled vector, whose first operation is linear."""

    @property
    @abstractmethod
    def linear(self) -> tuple[Tensor, Tensor]:
        """The map's weight `[outputs, width]` and bias."""

    def after_linear(self, outputs: Tensor) -> Tensor:
        """Return the logits, given the linear map's result.

        Args:
            outputs: That result, `[examples, outputs]`.
        """
        return outputs


class LinearHead(PooledHead):
    """A single linear layer on one pooled vector.

    Args:
        layers: The linear layer.
        dropout: Applied before it.
    """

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
        """Multiply the two weight matrices first, which is far cheaper with few classes."""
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
        """φ: return the activations at the split.

        Args:
            batch: The inputs.
        """

    def ignored_positions(self, hidden: Hidden, batch: Batch) -> Tensor | None:
        """Return a mask of the positions that concepts should ignore, or None if there is no rule.

        Args:
            hidden: The activations.
            batch: Their inputs.
        """
        return None

    def forward(self, batch: Batch) -> Tensor:
        return self.head.logits(self.phi(batch))

    def on(self, hardware: Hardware) -> Self:
        """Move the model to a device, and return it.

        Args:
            hardware: The device and its precision.
        """
        self.hardware = hardware
        return self.to(hardware.device)
