"""The device and the precision to compute in."""

from dataclasses import dataclass

import torch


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
        """Take CUDA when present, and bf16 only where it is the faster: emulated, it is not."""
        if torch.cuda.is_available():
            device, faster = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            device, faster = "cpu", _cpu_gains_from_bf16()
        if precision == "auto":
            precision = "bf16" if faster else "fp32"
        return cls(device, precision)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")

    @property
    def name(self) -> str:
        if self.device == "cuda":
            return torch.cuda.get_device_name()
        return str(torch.cpu.get_capabilities().get("cpu_name") or "CPU")
