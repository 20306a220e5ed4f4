"""Saving a training run now and then, so that it can go on exactly where it was stopped."""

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
    """`file` must belong to one set of data and settings."""

    file: Path
    seconds: float
    _last: float = field(default_factory=time.monotonic)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._last >= self.seconds

    def save(self, steps: int, weights: Tensors, optimizer: Optimizer, random: Tensors) -> None:
        """`random` holds the states of the run's generators."""
        groups = {"weights": weights, "random": random, "run": {"steps": torch.tensor(steps)}}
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
        """The steps that are done, and the generators' states. Without a whole file, none."""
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
