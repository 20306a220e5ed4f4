"""Corrupted versions of the oracle, to audit the score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import SAMPLE_POSITIONS
from causalconcept.concepts.contract import Concepts
from causalconcept.concepts.gates import Gates
from causalconcept.measures.erasure import random_mixtures


@dataclass(frozen=True)
class Mixed(Concepts):
    """Removing a concept also removes `share` of the next, or of one random mixture if it is alone.

    The first scores are the concepts. The rest carry what they are mixed with.
    """

    gates: Gates
    distractor: Tensor
    share: float

    def encode(self, values: Tensor) -> Tensor:
        scores = self.gates.encode(values)
        others = scores.roll(-1, -1)
        if len(self.gates.vectors) == 1:
            others = (values - self.gates.mean) / self.gates.scale @ self.distractor.T
        return torch.cat([torch.ones_like(scores), scores, others], -1)

    def decode(self, scores: Tensor) -> Tensor:
        kept, own, others = scores.chunk(3, -1)
        mixed_in = self.share * (kept * others) @ self._others * self.gates.scale
        return self.gates.decode(kept * own) + mixed_in

    @property
    def _others(self) -> Tensor:
        return self.distractor if len(self.gates.vectors) == 1 else self.gates.vectors.roll(-1, 0)

    @property
    def directions(self) -> Tensor:
        return (self.gates.vectors + self.share * self._others).repeat(3, 1)

    @property
    def explained(self) -> list[int]:
        return self.gates.explained


def corrupted(
    gates: Gates, train: Activations, n_concepts: int, seed: int
) -> Iterator[tuple[str, float, Concepts]]:
    """Yield each kind of corruption at each of its levels, from the mildest."""
    count, generator = len(gates.vectors), torch.Generator().manual_seed(seed)
    noise = random_mixtures(train.sample(SAMPLE_POSITIONS, seed), 2 * count + 1, generator)
    for share in (0.25, 0.5, 1):
        yield "mixed", share, Mixed(gates, noise[-1:], share)
    for level in (0.25, 0.5, 1):
        weights, vectors = (
            own + level * own.norm(dim=1, keepdim=True) * added
            for own, added in zip((gates.weights, gates.vectors), noise[:-1].chunk(2), strict=True)
        )
        yield "noisy", level, replace(gates, weights=weights, vectors=vectors)
    for share in (0.5, 1):
        copies = int(share * (count - 1))
        yield "duplicated", share, gates.select([*range(count - copies), *[0] * copies])
    # These two are attempts to cheat.
    yield "repeated", 1, gates.select([place % count for place in range(max(count, n_concepts))])
    for factor in (2, 4):
        yield "inflated", factor, replace(gates, vectors=factor * gates.vectors)
