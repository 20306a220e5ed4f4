"""Placing jobs on GPUs by the memory that they plan on. Each GB of a GPU is a lock file.

Snakemake keeps the sum of the plans within the GPUs' memory, but does not say where there is room.
"""

import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

# As JSON, the GB that jobs may plan on for each entry of CUDA_VISIBLE_DEVICES.
GPUS_VARIABLE = "CAUSALCONCEPT_GPUS"
WHOLE_GPU = 10**6


def shared_gpus() -> dict[str, int]:
    """Return none on a cluster's node, as a cluster shares out its own GPUs."""
    return json.loads(os.environ.get(GPUS_VARIABLE) or "{}")


def planned_gb(wanted: float) -> int:
    """A job that wants more than the largest GPU has gets all of that one."""
    return min(math.ceil(wanted), max(shared_gpus().values(), default=0))


@contextmanager
def room_on_gpu(gb: int) -> Iterator[None]:
    """Wait until one GPU has `gb` free, and show the job only that one."""
    with ExitStack() as held:
        # One job looks at a time, so that small ones cannot keep a large one waiting for good.
        with FileLock(".snakemake/gpu-queue.lock"):
            while (gpu := _take(planned_gb(gb), held)) is None:
                time.sleep(0.2)
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
        yield


def _take(gb: int, held: ExitStack) -> str | None:
    """Take the GPU with the most room, so that jobs share one only when none is idle."""
    free: dict[str, list[FileLock]] = {gpu: [] for gpu in shared_gpus()}
    for index, (gpu, size) in enumerate(shared_gpus().items()):
        for lock in (FileLock(f".snakemake/gpu-{index}-{part}.lock") for part in range(size)):
            with suppress(Timeout), lock.acquire(blocking=False):
                free[gpu].append(lock)
    gpu = max(free, key=lambda gpu: len(free[gpu]))
    if len(free[gpu]) < gb:
        return None
    for lock in free[gpu][:gb]:
        held.enter_context(lock)
    return gpu
