"""How alike directions are, within one set of concepts and between two. Not in the paper."""

from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import normalize


def absolute_cosines(first: Tensor, second: Tensor) -> Tensor:
    return (normalize(first, dim=-1) @ normalize(second, dim=-1).T).abs()


def largest_cosine(directions: Tensor) -> float:
    """The largest absolute cosine of two directions. Near 1, one effect is counted twice."""
    return float(absolute_cosines(directions, directions).triu(1).max())


def stability(first: Tensor, second: Tensor) -> float:
    """The mean absolute cosine of the best one-to-one matching. An unmatched concept counts 0."""
    cosines = absolute_cosines(first, second).cpu().numpy()
    return float(cosines[linear_sum_assignment(cosines, maximize=True)].sum() / max(cosines.shape))
