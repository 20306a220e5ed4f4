"""Bayesian logistic regression with the Laplace approximation."""

import numpy as np
from scipy.special import expit

PRIOR_DEVIATION = 1.0
INTERCEPT_DEVIATION = 10.0
_STEPS = 100
_TOLERANCE = 1e-8


def regress(features: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit Eq. 1 of the SOCRAT slides, P(yⱼ ∈ ỹ | x̃) = σ(θⱼ · φₓ(x̃)), with a N(0, 1) prior on θ.

    Args:
        features: φₓ, `[samples, features]`: whether each input token is present.
        targets: `[samples, targets]`: whether each output token is present, or a probability.

    Returns:
        The posterior means and standard deviations, each `[features, targets]`.
    """
    # Centred, so that the intercept alone explains a target that never varies.
    centred = features - features.mean(0)
    design = np.column_stack([centred, np.ones(len(features))])
    precision = np.array([PRIOR_DEVIATION] * features.shape[1] + [INTERCEPT_DEVIATION]) ** -2
    fits = [_posterior(design, target, precision) for target in targets.T.astype(float)]
    means, deviations = (np.array(part).T[:-1] for part in zip(*fits, strict=True))
    return means, deviations


def _posterior(
    design: np.ndarray, target: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    def loss(weights: np.ndarray) -> float:
        logits = design @ weights
        return np.sum(np.logaddexp(0, logits) - target * logits) + precision @ weights**2 / 2

    weights = np.zeros(len(precision))
    for _ in range(_STEPS):
        predicted = expit(design @ weights)
        hessian = (design.T * (predicted * (1 - predicted))) @ design + np.diag(precision)
        step = np.linalg.solve(hessian, design.T @ (predicted - target) + precision * weights)
        # Backtracking, as a full Newton step can overshoot where the samples are separable.
        before = loss(weights)
        while np.abs(step).max() > _TOLERANCE and loss(weights - step) > before:
            step /= 2
        weights = weights - step
        if np.abs(step).max() <= _TOLERANCE:
            break
    return weights, np.sqrt(np.diag(np.linalg.inv(hessian)))
