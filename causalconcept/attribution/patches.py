"""Cropping the image patch that shows a concept."""

from torch import Tensor


def hottest_patch(image: Tensor, heat: Tensor, side: int) -> Tensor:
    """Crop the square around the peak of a heat map, shifted to stay inside the image.

    Args:
        image: `[channels, height, width]`.
        heat: `[height, width]`.
        side: The side of the square in pixels.
    """
    peak = divmod(int(heat.argmax()), heat.shape[1])
    top, left = (
        min(max(centre - side // 2, 0), length - side)
        for centre, length in zip(peak, heat.shape, strict=True)
    )
    return image[:, top : top + side, left : left + side]
