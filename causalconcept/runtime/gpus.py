"""Whether the installed torch can use this machine's GPU, and what to install if it cannot."""

import os
import shutil
import warnings

import torch

from causalconcept.errors import first_line, is_out_of_memory, warn


def gpu_count() -> int:
    """Count the visible GPUs, usable or not. `nvidia-smi` implies one that torch cannot see."""
    unseen = "CUDA_VISIBLE_DEVICES" not in os.environ and shutil.which("nvidia-smi")
    return torch.cuda.device_count() or int(bool(unseen))


def gpu_fault(device: str) -> str | None:
    """Launch a kernel, and return None if it works, or else a message with the cause and the fix.

    Only a launch is conclusive: torch counts a GPU whose driver is too old, and reports one as
    available for which it has no kernels.

    Args:
        device: Such as "cuda" or "cuda:1".
    """
    try:
        # torch's own warnings about it run to a dozen lines.
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=device).item()
    except Exception as error:  # CUDA initialization raises three unrelated types
        if is_out_of_memory(error):
            raise
        return f"torch {torch.__version__} cannot use {device} ({first_line(error)}); {_remedy()}."
    return None


def default_device() -> str:
    """Return "cuda" if there is a GPU that works, and otherwise "cpu"."""
    if not gpu_count():
        return "cpu"
    if fault := gpu_fault("cuda"):
        warn(f"Running on the CPU, as {fault}")
    return "cpu" if fault else "cuda"


def _remedy() -> str:
    release, index = torch.__version__.partition("+")[0], "https://download.pytorch.org/whl"
    cuda_13, cuda_12 = (
        f"'pip install torch=={release}+{build} --index-url {index}/{build}'"
        for build in ("cu130", "cu126")
    )
    older = f"for a driver from 525 to 579 or a card older than Turing, run {cuda_12}"
    if str(torch.version.cuda).startswith("13."):
        return f"install NVIDIA's driver 580 or later, or, {older}"
    return f"run {cuda_13}, or, {older}"
