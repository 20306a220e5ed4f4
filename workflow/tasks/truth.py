"""A task's ground truth: its classifier's output on the counterfactuals without each factor."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from workflow.tasks.data import Rows

_CAUSAL_SHARE = 0.1


@dataclass(frozen=True)
class Truth:
    """Each tensor starts with the axes `[factors, rows]`."""

    present: Tensor
    known: Tensor  # the rows that are scored
    shifts: Tensor  # p* − p, with a last axis of classes; 0 where the factor is absent

    @classmethod
    def measure(cls, rows: Rows, outputs: Callable[[pd.DataFrame], Tensor]) -> Self:
        whole, present = outputs(rows.frame), torch.tensor(rows.present.T)
        known = ~present
        shifts = torch.zeros(len(present), *whole.shape)
        for factor, counterfactuals in enumerate(rows.without):
            if index := counterfactuals.index.tolist():
                shifts[factor, index] = outputs(counterfactuals) - whole[index]
                known[factor, index] = True
        return cls(present, known, shifts)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        save_file({name: tensor.contiguous() for name, tensor in vars(self).items()}, path)

    def select(self, factors: Tensor | slice = slice(None), rows: int | None = None) -> Self:
        return type(self)(*(tensor[factors, :rows] for tensor in vars(self).values()))

    @property
    def effects(self) -> Tensor:
        """For each factor, the mean of Σ|p* − p| over its known rows."""
        return self.shifts.abs().sum((1, 2)) / self.known.sum(1).clamp(min=1)

    @property
    def causal(self) -> Tensor:
        """Whether each factor has at least a tenth of the largest effect."""
        largest = max(self.effects.tolist(), default=0)
        return (self.effects >= _CAUSAL_SHARE * largest) & (self.effects > 0)
