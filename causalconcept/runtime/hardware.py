"""The device and the precision to compute in."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from causalconcept.runtime.gpus import default_device

# cuDNN attention, an H100's default in bf16, re-plans for every shape, and batch lengths vary.
_NOT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def cpu_has_bf16() -> bool:
    """Return whether the CPU has native bf16 instructions."""
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def _cpu_gains_from_bf16() -> bool:
    """Return whether bf16 matmuls beat fp32 ones. On Intel they need AMX."""
    found = torch.cpu.get_capabilities()
    if "Intel" in str(found.get("cpu_name")):
        return bool(found.get("amx_bf16"))
    return cpu_has_bf16()


@dataclass(frozen=True)
class Hardware:
    """A device and a precision.

    Attributes:
        device: "cpu", "cuda" or "cuda:N".
        precision: "fp32", or "bf16" for mixed precision.
    """

    device: str = "cpu"
    precision: str = "fp32"

    @classmethod
    def detect(cls, precision: str = "auto") -> "Hardware":
        """Choose a working GPU if there is one, or else the CPU.

        Args:
            precision: "fp32", "bf16", or "auto" for bf16 where it is native and faster.
        """
        if (device := default_device()) == "cuda":
            faster = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            faster = _cpu_gains_from_bf16()
        if precision == "auto":
            precision = "bf16" if faster else "fp32"
        return cls(device, precision)

    @contextmanager
    def autocast(self) -> Iterator[None]:
        """Enter mixed precision if `precision` is "bf16"."""
        mixed = self.precision == "bf16"
        device_type = "cuda" if self.device.startswith("cuda") else "cpu"
        with (
            torch.autocast(device_type, torch.bfloat16, enabled=mixed),
            sdpa_kernel(_NOT_CUDNN) if mixed else nullcontext(),
        ):
            yield

    @property
    def name(self) -> str:
        """The model name of the GPU or CPU."""
        if self.device == "cuda":
            return torch.cuda.get_device_name()
        return str(torch.cpu.get_capabilities().get("cpu_name") or "CPU")
