"""The two-layer MLP that the trained methods use."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import linear

HIDDEN_UNITS = 500


@dataclass(frozen=True)
class Mlp:
    """A ReLU MLP as a dataclass of tensors, which `storage` can save."""

    hidden_weight: Tensor
    hidden_bias: Tensor
    output_weight: Tensor
    output_bias: Tensor

    @classmethod
    def random(
        cls,
        inputs: int,
        hidden: int,
        outputs: int,
        generator: torch.Generator,
        device: torch.device,
    ) -> "Mlp":
        """Initialize the weights as `nn.Linear` does.

        Args:
            inputs: The input width.
            hidden: The number of hidden units.
            outputs: The output width.
            generator: The source of randomness.
            device: Where to put the weights.
        """

        def uniform(fan_in: int, *shape: int) -> Tensor:
            return ((2 * torch.rand(shape, generator=generator) - 1) * fan_in**-0.5).to(device)

        return cls(
            uniform(inputs, hidden, inputs),
            uniform(inputs, hidden),
            uniform(hidden, outputs, hidden),
            uniform(hidden, outputs),
        )

    def __call__(self, values: Tensor) -> Tensor:
        hidden = linear(values, self.hidden_weight, self.hidden_bias).relu()
        return linear(hidden, self.output_weight, self.output_bias)

    @property
    def parameters(self) -> list[Tensor]:
        return list(vars(self).values())


def mean_and_scale(sample: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean vector and one scalar standard deviation, which preserves angles.

    Args:
        sample: Activations `[positions, width]`.
    """
    return sample.mean(0), sample.var(0, correction=0).mean().sqrt()
