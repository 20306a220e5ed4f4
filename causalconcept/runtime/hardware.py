"""The device and the precision to compute in."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from causalconcept.runtime.gpus import default_device

# cuDNN, which an H100 prefers in bf16, plans again for every shape, and batches differ in length.
_NOT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def cpu_has_bf16() -> bool:
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def _cpu_gains_from_bf16() -> bool:
    """Without AMX, Intel's bf16 products are slower than its fp32 ones."""
    found = torch.cpu.get_capabilities()
    if "Intel" in str(found.get("cpu_name")):
        return bool(found.get("amx_bf16"))
    return cpu_has_bf16()


@dataclass(frozen=True)
class Hardware:
    device: str = "cpu"
    precision: str = "fp32"

    @classmethod
    def detect(cls, precision: str = "auto") -> "Hardware":
        """Take a GPU that works, and bf16 only where it is the faster: emulated, it is not."""
        if (device := default_device()) == "cuda":
            faster = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            faster = _cpu_gains_from_bf16()
        if precision == "auto":
            precision = "bf16" if faster else "fp32"
        return cls(device, precision)

    @contextmanager
    def autocast(self) -> Iterator[None]:
        """Compute in this precision."""
        mixed = self.precision == "bf16"
        with (
            torch.autocast(self.device, torch.bfloat16, enabled=mixed),
            sdpa_kernel(_NOT_CUDNN) if mixed else nullcontext(),
        ):
            yield

    @property
    def name(self) -> str:
        if self.device == "cuda":
            return torch.cuda.get_device_name()
        return str(torch.cpu.get_capabilities().get("cpu_name") or "CPU")
