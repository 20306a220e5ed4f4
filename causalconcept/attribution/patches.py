"""The part of an image that shows a concept."""

from torch import Tensor


def hottest_patch(image: Tensor, heat: Tensor, side: int) -> Tensor:
    """The square of `image` `[channels, height, width]` around the peak of `heat`."""
    peak = divmod(int(heat.argmax()), heat.shape[1])
    top, left = (
        min(max(centre - side // 2, 0), length - side)
        for centre, length in zip(peak, heat.shape, strict=True)
    )
    return image[:, top : top + side, left : left + side]
