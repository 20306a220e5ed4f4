"""Cosine similarity of concept directions, within a set and between two. Not in the paper."""

from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import normalize


def absolute_cosines(first: Tensor, second: Tensor) -> Tensor:
    """Return |cosine| between each row of `first` and each row of `second`."""
    return (normalize(first, dim=-1) @ normalize(second, dim=-1).T).abs()


def largest_cosine(directions: Tensor) -> float:
    """Return the largest |cosine| between two concepts. Near 1, they are duplicates.

    Args:
        directions: `[concepts, width]`.
    """
    return float(absolute_cosines(directions, directions).triu(1).max())


def stability(first: Tensor, second: Tensor) -> float:
    """Return the mean |cosine| under the Hungarian matching. An unmatched concept counts as 0.

    Args:
        first: One fit's directions, `[concepts, width]`.
        second: Another fit's.
    """
    cosines = absolute_cosines(first, second).cpu().numpy()
    return float(cosines[linear_sum_assignment(cosines, maximize=True)].sum() / max(cosines.shape))
