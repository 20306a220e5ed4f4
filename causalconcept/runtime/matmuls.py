"""Fast fp32 matmuls on AMD processors, where PyTorch's default library, MKL, runs at half speed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

# With smaller inputs, oneDNN's overhead outweighs its speed.
_LEAST_INPUT = 4096


@contextmanager
def fast_matmuls(input_size: float = math.inf) -> Iterator[None]:
    """Compute the CPU's fp32 matmuls with oneDNN where that is faster. They stay fp32.

    Args:
        input_size: The number of values in a batch of activations, if that is known.
    """
    if input_size >= _LEAST_INPUT and _onednn_is_faster_and_exact():
        with _through_onednn():
            yield
    else:
        yield


@contextmanager
def _through_onednn() -> Iterator[None]:
    """PyTorch hands oneDNN an fp32 matmul only with leave to round to bf16, which needs AMX."""
    matmul: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    chosen, matmul.fp32_precision = matmul.fp32_precision, "none"
    # A setting that was inherited from the backend is restored as inherited.
    previous = "none" if matmul.fp32_precision == chosen else chosen
    matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = previous


@cache
def _onednn_is_faster_and_exact() -> bool:
    found = torch.cpu.get_capabilities()
    if "AMD" not in str(found.get("cpu_name")) or not found.get("avx512_bf16"):
        return False
    # bf16 has no number between 1 and 1 + 2⁻⁷, so any rounding would show.
    with _through_onednn(), torch.autocast("cpu", enabled=False), torch.device("cpu"):
        values = torch.full((256, 256), 1 + 2**-20, dtype=torch.float32)
        return torch.equal(values @ torch.eye(256, dtype=torch.float32), values)
