"""Grad-CAM (Selvaraju et al., 2017)."""

from torch import Tensor

from causalconcept.attribution.attention import map_gradients


def grad_cam(outputs: Tensor, features: Tensor) -> Tensor:
    """Return the Grad-CAM heat maps `[outputs, height, width]` of one image.

    Args:
        outputs: The scalars to explain, `[outputs]`.
        features: The feature map that they were computed from, `[1, channels, height, width]`.
    """
    (gradients,) = map_gradients(outputs, [features])
    weights = gradients.mean((-2, -1), keepdim=True)
    return (weights * features.detach()).sum(1).clamp(min=0)
