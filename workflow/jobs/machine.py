"""The cores, memory and GPUs at hand, found without loading torch where that can be avoided."""

import math
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil
from snakemake.utils import available_cpu_count

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_GPU_PROBE = """
from torch import cuda
print(*(cuda.get_device_properties(index).total_memory for index in range(cuda.device_count())))
"""


def cores() -> int:
    quotas = [text.split() for text in _limits("", "cpu.max")]
    old_quotas, periods = (_limits("cpu", f"cpu.cfs_{name}_us") for name in ("quota", "period"))
    quotas += map(list, zip(old_quotas, periods, strict=False))
    limits = [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdecimal()]
    return min([available_cpu_count(), *limits])


def memory_mb() -> int:
    limits = (*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes"))
    return min([psutil.virtual_memory().total, *map(int, filter(str.isdecimal, limits))]) // 10**6


def _limits(controller: str, name: str) -> Iterator[str]:
    """Read a file of this process's control group, and of each group above it.

    That is where a container's limits stand. Version 2 of cgroups has no folder for a controller.
    """
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.is_file() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            files = (CGROUPS / controller / folder / name for folder in (group, *group.parents))
            yield from (file.read_text().strip() for file in files if file.is_file())


@cache
def gpus() -> dict[str, int]:
    """Return the memory in MB of each GPU that torch can use, by its CUDA_VISIBLE_DEVICES entry."""
    if not shutil.which("nvidia-smi"):
        return {}
    probe = subprocess.run([sys.executable, "-c", _GPU_PROBE], capture_output=True, check=True)
    sizes = [int(size) // 10**6 for size in probe.stdout.split()]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else map(str, range(len(sizes)))
    return dict(zip(names, sizes, strict=False))
