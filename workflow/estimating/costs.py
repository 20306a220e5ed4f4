"""Measuring a little of some work, and scaling its cost up to the whole."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from workflow.classifiers.loading import hardware_of
from workflow.estimating import h100
from workflow.jobs.job import Job, peak_host_memory_mb

# Seconds here, then the counts for a projection: operations, FLOPs, and the H100's seconds on them.
Cost = np.ndarray
FIELDS = ("seconds", "operations", "flops", "h100_seconds")
Work = Callable[[int], Any]
_ENOUGH_SECONDS = 0.2
_ATEN = torch.ops.aten
_FLOPS = flop_registry | {
    _ATEN._scaled_dot_product_flash_attention_for_cpu: flop_registry[
        _ATEN._scaled_dot_product_flash_attention
    ],
    _ATEN._scaled_dot_product_flash_attention_for_cpu_backward: flop_registry[
        _ATEN._scaled_dot_product_flash_attention_backward
    ],
}


def no_cost() -> Cost:
    return np.zeros(len(FIELDS))


def widened(cost: Cost, factor: float) -> Cost:
    """A larger batch takes more arithmetic, but no more operations."""
    return cost * [factor, 1, factor, factor]


class _Counter(TorchDispatchMode):
    def __init__(self, precision: str) -> None:
        super().__init__()
        self.precision, self.cost = precision, no_cost()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not func.is_view:
            formula = _FLOPS.get(func.overloadpacket)
            flops = formula(*args, **(kwargs or {}), out_val=result) if formula else 0
            written = sum(part.nbytes for part in tree_leaves(result) if torch.is_tensor(part))
            self.cost += (0, 1, flops, h100.arithmetic_seconds(flops, written, self.precision))
        return result


@dataclass(frozen=True)
class Meter:
    """`precision` is the one that the work would have on an H100. None counts nothing."""

    device: str
    precision: str | None

    def once(self, work: Callable[[], Any]) -> Cost:
        return self._timed(work) + self._counted(work)

    def per_row(self, work: Work, most: int, batch: int) -> Cost:
        """The cost of one row of many, which go in batches of `batch`. Up to `most` are tried."""
        size, seconds = 1, self._timed(partial(work, 1))[0]
        while True:
            # Small batches use a processor badly, so this looks at more than a line does.
            size = min(most, size * _growth(seconds / 4))
            cost = self._timed(partial(work, size))
            if (seconds := cost[0]) >= 3 * _ENOUGH_SECONDS or size == most:
                cost += self._counted(partial(work, size))
                return cost / [size, math.ceil(size / batch) * batch, size, size]

    def line(
        self,
        work: Work,
        count: int,
        first: int = 2,
        most: int | None = None,
        one_batch: bool = False,
    ) -> Cost:
        """The cost of `work(count)`, on the line through two small counts. Set-up is paid once."""
        first, most = min(first, count), min(count, most or count)
        # Not timed, as a first call also fills caches.
        counts = self._counted(partial(work, first), always=True)
        start = self._timed(partial(work, first))
        if first >= most:
            return start + counts
        size = second = min(most, 2 * first)
        slope = (self._counted(partial(work, second)) - counts).clip(0) / (second - first)
        counts += slope * (count - first) * [0, not one_batch, 1, 1]
        while True:
            more = (self._timed(partial(work, size)) - start).clip(0)
            if more[0] >= max(_ENOUGH_SECONDS, start[0] / 2) or size == most:
                return start + more * (count - first) / (size - first) + counts
            size = min(most, size * _growth(more[0]))

    def per_step(self, work: Callable[[], Any]) -> Cost:
        """The cost of each optimiser step that `work` takes after its first, without its set-up."""

        def between_steps(read: Callable[[], Cost]) -> Cost:
            marks: list[Cost] = []
            with register_optimizer_step_post_hook(lambda *_: marks.append(read())):
                work()
            return (marks[-1] - marks[0]) / (len(marks) - 1)

        cost = between_steps(self._clock)
        if self.precision:
            with _Counter(self.precision) as counter:
                cost += between_steps(counter.cost.copy)
        return cost

    def _clock(self) -> Cost:
        """On a CPU it is processor time, which other programs do not add to."""
        if self.device == "cuda":
            torch.cuda.synchronize()
        return np.array(
            [time.perf_counter() if self.device == "cuda" else time.process_time(), 0, 0, 0]
        )

    def _timed(self, work: Callable[[], Any]) -> Cost:
        started = self._clock()
        work()
        return self._clock() - started

    def _counted(self, work: Callable[[], Any], always: bool = False) -> Cost:
        if not self.precision:
            if always:
                work()
            return no_cost()
        with _Counter(self.precision) as counter:
            work()
        return counter.cost


def _growth(seconds: float) -> int:
    return int(np.clip(1.5 * _ENOUGH_SECONDS / max(seconds, 1e-6), 2, 16))


def meter_of(job: Job, precision: str) -> Meter:
    """Operations are counted only at the scale `paper` on a machine without a GPU."""
    device = hardware_of(job).device
    return Meter(
        device, precision if job.settings["scale"] == "paper" and device == "cpu" else None
    )


def needs(cost: Cost, memory_mb: float, disk_mb: float) -> dict[str, float]:
    """One job's entry in a trial's record."""
    return dict(zip(FIELDS, cost.tolist(), strict=True), memory_mb=memory_mb, disk_mb=disk_mb)


def peak_memory_mb(device: str) -> float:
    return torch.cuda.max_memory_reserved() / 1e6 if device == "cuda" else peak_host_memory_mb()


def size_mb(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
