"""The device and the precision to compute in."""

from dataclasses import dataclass

import torch


def cpu_has_bf16() -> bool:
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


@dataclass(frozen=True)
class Hardware:
    device: str = "cpu"
    precision: str = "fp32"

    @classmethod
    def detect(cls, precision: str = "auto") -> "Hardware":
        """Take CUDA when present, and bf16 only where it is native: emulated, it is far slower."""
        if torch.cuda.is_available():
            device, native = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            device, native = "cpu", cpu_has_bf16()
        if precision == "auto":
            precision = "bf16" if native else "fp32"
        return cls(device, precision)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")

    @property
    def name(self) -> str:
        if self.device == "cuda":
            return torch.cuda.get_device_name()
        return str(torch.cpu.get_capabilities().get("cpu_name") or "CPU")
