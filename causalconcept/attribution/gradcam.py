"""Grad-CAM (Selvaraju et al., 2017)."""

import torch
from torch import Tensor


def grad_cam(outputs: Tensor, features: Tensor) -> Tensor:
    """`[outputs, height, width]` from one image's `features`, `[1, channels, height, width]`."""
    gradients = torch.cat(
        [torch.autograd.grad(output, features, retain_graph=True)[0] for output in outputs]
    )
    weights = gradients.mean((-2, -1), keepdim=True)
    return (weights * features.detach()).sum(1).clamp(min=0)
