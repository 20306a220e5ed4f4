"""The cores, memory and GPUs at hand, found without loading torch where that can be avoided."""

import os
import shutil
import subprocess
import sys
from functools import cache

import psutil
from snakemake.utils import available_cpu_count


def cores() -> int:
    return available_cpu_count()


def memory_gb() -> float:
    return psutil.virtual_memory().total / 1e9


@cache
def gpus() -> list[str]:
    """The GPUs that torch can use, as entries for CUDA_VISIBLE_DEVICES."""
    if not shutil.which("nvidia-smi"):
        return []
    probe = [sys.executable, "-c", "import torch; print(torch.cuda.device_count())"]
    count = int(subprocess.run(probe, capture_output=True, text=True, check=True).stdout)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]
