"""Concepts that are sets of tokens. A probe detects each one, and removal is mean ablation."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import Ablation
from causalconcept.concepts.contract import Concepts
from causalconcept.concepts.gates import Gates, fit_probes
from causalconcept.concepts.token_groups import Occurrences

_EXAMPLES_PER_TOKEN = 32


@dataclass(frozen=True)
class TokenSets(Concepts):
    """A position has at most one concept, and removing that replaces it with the mean activation.

    The concepts' scores are followed by the centred activation, which `decode` needs for that.
    """

    present_above = 0.5
    gates: Gates

    @classmethod
    def of(cls, groups: list[Tensor], found: Occurrences, train: Activations) -> Self:
        """Fit a probe to each group of tokens, so that it also fires on similar, unseen ones."""
        by_token, counts = found.tokens.argsort(stable=True), found.tokens.bincount()
        tokens = found.tokens[by_token]
        nth = torch.arange(len(tokens)) - (counts.cumsum(0) - counts)[tokens]
        # One text says too little to call a token a negative example.
        known = (found.text_counts[tokens] > 1) | torch.isin(tokens, torch.cat(groups))
        used = by_token[(nth < _EXAMPLES_PER_TOKEN) & known]
        members = torch.stack([torch.isin(found.tokens[used], group) for group in groups], 1)
        values = train.values[found.index[used]].to(train.device)
        return cls(fit_probes(values, members.to(values), train.mean()))

    def encode(self, values: Tensor) -> Tensor:
        return torch.cat([self._scores(values), values - self.gates.mean], -1)

    def decode(self, scores: Tensor) -> Tensor:
        own, centred = scores.tensor_split([len(self.gates.vectors)], -1)
        return self.gates.mean + centred * (own > self.present_above).any(-1, keepdim=True)

    @property
    def directions(self) -> Tensor:
        vectors = self.gates.vectors
        return torch.cat([vectors, torch.eye(vectors.shape[1]).to(vectors)])

    @property
    def explained(self) -> list[int]:
        return self.gates.explained

    def ablation_fn(self, concepts: list[int], mean: Tensor) -> Ablation:
        return _MeanAblation(self, concepts)

    def _scores(self, values: Tensor) -> Tensor:
        scores = self.gates.encode(values)
        return scores * (
            scores.argmax(-1, keepdim=True) == torch.arange(scores.shape[-1]).to(scores)
        )


@dataclass(frozen=True)
class _MeanAblation:
    """A class and not a closure, so that a model with this in a hook can be pickled."""

    sets: TokenSets
    concepts: list[int]

    def __call__(self, values: Tensor) -> Tensor:
        fires = self.sets._scores(values)[..., self.concepts] > self.sets.present_above
        return torch.where(fires.any(-1, keepdim=True), self.sets.gates.mean, values)
