"""The cores, memory and GPUs at hand, found without loading torch where that can be avoided."""

import json
import math
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil
from snakemake.utils import available_cpu_count

from workflow import ROOT

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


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
    """Return the memory in MB of each GPU that torch can use, by its CUDA_VISIBLE_DEVICES entry.

    Of any other GPU, it prints why it is left out.
    """
    if not shutil.which("nvidia-smi"):
        return {}
    # In a process of its own, as CUDA does not survive a fork.
    command = [sys.executable, "-P", str(ROOT / "workflow" / "jobs" / "gpu_probe.py")]
    probe = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if probe.returncode:
        cause = probe.stderr.strip() or f"exit status {probe.returncode}"
        print(f"Warning: Jobs run on the CPU, as looking for GPUs failed: {cause}", file=sys.stderr)
        return {}
    found = json.loads(probe.stdout.splitlines()[-1])
    for fault in found["faults"]:
        used = "A GPU is left out" if found["sizes"] else "Jobs run on the CPU"
        print(f"Warning: {used}, as {fault}", file=sys.stderr)
    return found["sizes"]
