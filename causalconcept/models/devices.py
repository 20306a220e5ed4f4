"""Validating the device that a user asks for."""

from causalconcept.errors import InputError
from causalconcept.runtime.gpus import default_device, gpu_count, gpu_fault


def choose_device(device: str | None) -> str:
    """Return a device that exists and works, or refuse.

    Args:
        device: "cpu", "cuda" or "cuda:N". None means a working GPU if there is one.
    """
    if device is None:
        return default_device()
    if (device := str(device)) == "cpu":
        return device
    devices = ["cpu", *(f"cuda:{index}" for index in range(gpu_count()))]
    devices += ["cuda"] if len(devices) > 1 else []
    if device not in devices:
        raise InputError(f"This machine has no device '{device}'; choose {' or '.join(devices)}.")
    if fault := gpu_fault(device):
        raise InputError(f"Choose the device cpu, as {fault}")
    return device
