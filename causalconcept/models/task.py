"""How a classifier's logits become probabilities and predictions."""

from enum import Enum

from torch import Tensor, nn


class Task(Enum):
    """Whether an example has one class or any number of them."""

    SINGLE_LABEL = "single_label"
    MULTI_LABEL = "multi_label"

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1) if self is Task.SINGLE_LABEL else logits.sigmoid()

    def predict(self, probabilities: Tensor) -> Tensor:
        return probabilities.argmax(-1) if self is Task.SINGLE_LABEL else probabilities > 0.5

    def agreement(self, probabilities: Tensor, labels: Tensor) -> Tensor:
        """Whether each prediction is right; with several labels at once, the share that are."""
        right = (self.predict(probabilities) == labels).double()
        return right if self is Task.SINGLE_LABEL else right.mean(-1)

    def accuracy(self, probabilities: Tensor, labels: Tensor) -> float:
        return float(self.agreement(probabilities, labels).mean())

    def cross_entropy(self, logits: Tensor, target: Tensor) -> Tensor:
        """`target` holds labels or probabilities."""
        if self is Task.SINGLE_LABEL:
            return nn.functional.cross_entropy(logits, target)
        return nn.functional.binary_cross_entropy_with_logits(logits, target.to(logits.dtype))
