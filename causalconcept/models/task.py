"""How a classifier's logits become probabilities and predictions."""

from enum import Enum

from torch import Tensor, nn


class Task(Enum):
    """Single-label (softmax) or multi-label (sigmoid) classification."""

    SINGLE_LABEL = "single_label"
    MULTI_LABEL = "multi_label"

    def probabilities(self, logits: Tensor) -> Tensor:
        """Apply the softmax or sigmoid.

        Args:
            logits: `[..., classes]`.
        """
        return logits.softmax(-1) if self is Task.SINGLE_LABEL else logits.sigmoid()

    def predict(self, probabilities: Tensor) -> Tensor:
        """Return the argmax, or for multi-label a mask of the labels above 0.5.

        Args:
            probabilities: `[..., classes]`.
        """
        return probabilities.argmax(-1) if self is Task.SINGLE_LABEL else probabilities > 0.5

    def agreement(self, probabilities: Tensor, labels: Tensor) -> Tensor:
        """Return each example's accuracy: 0 or 1, or for multi-label the mean over its labels.

        Args:
            probabilities: `[examples, classes]`.
            labels: The targets, in the form that `predict` gives.
        """
        right = (self.predict(probabilities) == labels).double()
        return right if self is Task.SINGLE_LABEL else right.mean(-1)

    def accuracy(self, probabilities: Tensor, labels: Tensor) -> float:
        """Return the mean of `agreement`.

        Args:
            probabilities: `[examples, classes]`.
            labels: The targets, in the form that `predict` gives.
        """
        return float(self.agreement(probabilities, labels).mean())

    def cross_entropy(self, logits: Tensor, target: Tensor) -> Tensor:
        """Return the mean categorical or binary cross-entropy.

        Args:
            logits: `[examples, classes]`.
            target: Hard labels or probabilities.
        """
        if self is Task.SINGLE_LABEL:
            return nn.functional.cross_entropy(logits, target)
        return nn.functional.binary_cross_entropy_with_logits(logits, target.to(logits.dtype))
