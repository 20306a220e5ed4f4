"""Computing in fp32 whatever torch's global settings are, and restoring them afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def full_precision() -> Iterator[None]:
    """Compute in fp32, without TF32, gradients, `autocast` or `inference_mode`.

    In lower precision, a text's output would depend on the batch that it is in.
    """
    backends: Any = torch.backends
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.no_grad())
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        # cuDNN's TF32 flags cannot be restored exactly, and changing them breaks `cudnn.flags`.
        stack.enter_context(without_cudnn())
        mkldnn = backends.mkldnn
        for operation in (backends.cuda.matmul, mkldnn.matmul, mkldnn.conv, mkldnn.rnn):
            if (chosen := operation.fp32_precision) in ("tf32", "bf16"):
                # If the setting was inherited from the backend, restore it as inherited.
                operation.fp32_precision = "none"
                previous = "none" if operation.fp32_precision == chosen else chosen
                stack.callback(setattr, operation, "fp32_precision", previous)
                operation.fp32_precision = "ieee"
        yield


@contextmanager
def without_cudnn() -> Iterator[None]:
    """Disable cuDNN, which uses TF32 and has no backward pass for RNNs in evaluation mode.

    `cudnn.flags` is no alternative, as it fails once the user has set an `fp32_precision`.
    """
    cudnn: Any = torch.backends.cudnn
    enabled, cudnn.enabled = cudnn.enabled, False
    try:
        yield
    finally:
        cudnn.enabled = enabled
