"""Computing in fp32 whatever the user has set, and leaving their settings as they were."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def full_precision() -> Iterator[None]:
    """Compute in fp32, without TF32 or gradients, outside any `autocast` or `inference_mode`.

    Rounding to fewer bits would make a text's result depend on the batch that it is in.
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
        # Its TF32 flags cannot be put back as they were, and changing them breaks `cudnn.flags`.
        stack.enter_context(without_cudnn())
        mkldnn = backends.mkldnn
        for operation in (backends.cuda.matmul, mkldnn.matmul, mkldnn.conv, mkldnn.rnn):
            if (chosen := operation.fp32_precision) in ("tf32", "bf16"):
                # An operation that follows its backend's setting must go on following it.
                operation.fp32_precision = "none"
                own = "none" if operation.fp32_precision == chosen else chosen
                stack.callback(setattr, operation, "fp32_precision", own)
                operation.fp32_precision = "ieee"
        yield


@contextmanager
def without_cudnn() -> Iterator[None]:
    """Switch cuDNN off: it rounds to TF32, and its recurrent layers have no backward pass in eval.

    `cudnn.flags` would do, but it fails once the user has set an `fp32_precision`.
    """
    cudnn: Any = torch.backends.cudnn
    enabled, cudnn.enabled = cudnn.enabled, False
    try:
        yield
    finally:
        cudnn.enabled = enabled
