"""The shapes task of Yeh et al. (2020), with the paper's confounding.

An image is stored as its latent factors and rendered on demand (see `shapes_drawing`).
"""

from dataclasses import dataclass

import numpy as np

from causalconcept.errors import InputError

N_SHAPES, N_CAUSAL, N_COLOURS, GRID = 15, 5, 7, 5


@dataclass(frozen=True)
class Scenes:
    """The latent factors of some images. Each array is `[images, 15]`, with a column per shape."""

    present: np.ndarray
    cell: np.ndarray  # the index on the 5×5 grid, row by row; no two shapes share one
    colour: np.ndarray


def sample_scenes(count: int, p_cor: float, seed: int) -> Scenes:
    """Sample which shapes each image has, where, and in which colour.

    Args:
        count: The number of images.
        p_cor: The probability that zᵢ equals zᵢ₋₅, for i > 5. z₁…z₅ are fair coin flips.
        seed: Seeds the generator.
    """
    if not 0 <= p_cor <= 1:
        raise InputError(f"p_cor is a probability, so {p_cor} must be from 0 to 1.")
    rng = np.random.default_rng(seed)
    groups = [rng.random((count, N_CAUSAL)) < 0.5]
    while len(groups) * N_CAUSAL < N_SHAPES:
        groups.append(groups[-1] ^ (rng.random((count, N_CAUSAL)) >= p_cor))
    return Scenes(
        present=np.hstack(groups),
        cell=rng.random((count, GRID * GRID)).argsort(1)[:, :N_SHAPES],
        colour=rng.integers(N_COLOURS, size=(count, N_SHAPES)),
    )


def label_rules(present: np.ndarray) -> np.ndarray:
    """Compute the labels y₁…y₁₅, which depend only on z₁…z₅.

    Args:
        present: z, as `[images, 15]`.
    """
    z1, z2, z3, z4, z5 = present[:, :N_CAUSAL].astype(bool).T
    rules = [
        ~(z1 & z3) | z4,
        z2 | (z3 & z4),
        (z4 & z5) | (z2 & z3),
        z1 ^ z2,
        z2 | z5,
        ~(z1 | z4 | z5),
        (z2 & z3) ^ z5,
        (z1 & z5) | z2,
        z3,
        (z1 | z2) ^ z4,
        ~(z3 | z5),
        z1 | z4 | z5,
        z2 ^ z3,
        ~((z1 & z5) | z4),
        z4 ^ z5,
    ]
    return np.stack(rules, axis=1)
