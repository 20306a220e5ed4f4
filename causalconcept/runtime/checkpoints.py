"""Periodic training checkpoints, from which a run resumes exactly."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer

from causalconcept.runtime.progress import logger
from causalconcept.writing.files import atomic

Tensors = Mapping[str, Tensor]


@dataclass
class Checkpoint:
    """A checkpoint file, and the interval at which to save it.

    Attributes:
        file: The safetensors file. It must be specific to the run's data and settings.
        seconds: The time between saves.
    """

    file: Path
    seconds: float
    _last: float = field(default_factory=time.monotonic)

    @property
    def due(self) -> bool:
        """Whether it is time to save."""
        return time.monotonic() - self._last >= self.seconds

    def save(self, steps: int, weights: Tensors, optimizer: Optimizer, rng_states: Tensors) -> None:
        """Save the training state atomically.

        Args:
            steps: The number of completed steps.
            weights: The trained tensors, by name.
            optimizer: Their optimizer.
            rng_states: The states of the run's random number generators, by name.
        """
        groups = {"weights": weights, "random": rng_states, "run": {"steps": torch.tensor(steps)}}
        groups |= optimizer.state_dict()["state"]
        # Copies, as safetensors refuses tied weights.
        tensors = {
            f"{group}/{name}": tensor.detach().to("cpu", copy=True).contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        with atomic(self.file) as draft:
            save_file(tensors, draft)
        self._last = time.monotonic()

    @torch.no_grad()
    def restore(self, weights: Tensors, optimizer: Optimizer) -> tuple[int, Tensors]:
        """Load the training state in place, unless the file is missing or corrupt.

        Args:
            weights: The trained tensors, by name.
            optimizer: Their optimizer.

        Returns:
            The number of completed steps and the RNG states, or 0 and none.
        """
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            for key, tensor in load_file(self.file).items():
                group, _, name = key.partition("/")
                groups[group][name] = tensor.clone()
        except (FileNotFoundError, SafetensorError):
            return 0, {}
        for name, weight in weights.items():
            weight.copy_(groups["weights"][name])
        state = {int(group): members for group, members in groups.items() if group.isdecimal()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        logger.info("going on from step %d", steps := int(groups["run"]["steps"]))
        return steps, groups["random"]
