"""Saving a training run now and then, so that it can go on exactly where it was stopped."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from causalconcept.files import atomic
from causalconcept.progress import logger


@dataclass
class Checkpoint:
    """`file` must belong to one set of data and settings."""

    file: Path
    seconds: float
    _last: float = field(default_factory=time.monotonic)

    def save_if_due(self, network: nn.Module, optimiser: Optimizer, steps: int) -> None:
        if time.monotonic() - self._last < self.seconds:
            return
        tensors = {f"network/{name}": one for name, one in network.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": one for name, one in state.items()}
        tensors |= {"run/steps": torch.tensor(steps), "run/cpu": torch.get_rng_state()}
        if next(network.parameters()).is_cuda:
            tensors["run/cuda"] = torch.cuda.get_rng_state()
        # Copies, as safetensors refuses tied weights.
        copies = {name: one.to("cpu", copy=True).contiguous() for name, one in tensors.items()}
        with atomic(self.file) as draft:
            save_file(copies, draft)
        self._last = time.monotonic()

    def restore(self, network: nn.Module, optimiser: Optimizer) -> int:
        """How many steps are done. Without a whole checkpoint, none."""
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            for key, tensor in load_file(self.file).items():
                group, _, name = key.partition("/")
                groups[group][name] = tensor.clone()
        except (FileNotFoundError, SafetensorError):
            return 0
        run = groups.pop("run")
        network.load_state_dict(groups.pop("network"))
        state = {int(index): one for index, one in groups.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        torch.set_rng_state(run["cpu"])
        if "cuda" in run and next(network.parameters()).is_cuda:
            torch.cuda.set_rng_state(run["cuda"])
        logger.info("going on from step %d", int(run["steps"]))
        return int(run["steps"])
