"""The device that a user asked for."""

import torch

from causalconcept.errors import InputError


def choose_device(device: str | None) -> str:
    """Check that `device` exists. For None, take a GPU if there is one."""
    devices = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    devices += ["cuda"] if len(devices) > 1 else []
    if device is not None and str(device) not in devices:
        raise InputError(f"This machine has no device '{device}'; choose {' or '.join(devices)}.")
    return str(device or devices[-1])
