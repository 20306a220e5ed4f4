"""Replaying a step as a CUDA graph, which saves launching its kernels one by one."""

from collections.abc import Callable

import torch
from torch import Tensor

# Capture needs a few real steps first, off the main stream.
WARM_UP_CALLS = 3


def replayed(step: Callable[..., None]) -> Callable[..., None]:
    """Wrap a `step` whose tensors keep their shapes, and which reads nothing back from the GPU."""
    graph, side, calls = torch.cuda.CUDAGraph(), torch.cuda.Stream(), 0
    inputs: list[Tensor] = []

    def replay(*given: Tensor) -> None:
        nonlocal calls
        calls += 1
        if calls <= WARM_UP_CALLS:
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                step(*given)
            torch.cuda.current_stream().wait_stream(side)
            return
        if not inputs:
            inputs.extend(part.clone() for part in given)
            with torch.cuda.graph(graph):
                step(*inputs)
        for fixed, part in zip(inputs, given, strict=True):
            fixed.copy_(part)
        graph.replay()

    return replay
