"""A top-k sparse autoencoder (Gao et al., 2024)."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import linear, normalize

from causalconcept.activations import Activations
from causalconcept.concepts.adam import minimize
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.mlp import mean_and_scale
from causalconcept.concepts.sensitivity import sensitivities
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head

RANKING_ROWS = 256


@dataclass(frozen=True)
class Features(Concepts):
    """The latents of a top-k SAE. The `chosen` ones are the concepts."""

    mean: Tensor
    scale: Tensor
    encoder: Tensor
    bias: Tensor
    decoder: Tensor
    active: int
    chosen: list[int]

    def encode(self, values: Tensor) -> Tensor:
        preactivations = linear((values - self.mean) / self.scale, self.encoder, self.bias)
        top = preactivations.topk(self.active)
        return torch.zeros_like(preactivations).scatter(-1, top.indices, top.values.relu())

    def decode(self, scores: Tensor) -> Tensor:
        return scores @ self.directions * self.scale + self.mean

    @property
    def directions(self) -> Tensor:
        return normalize(self.decoder)

    @property
    def explained(self) -> list[int]:
        return self.chosen


@dataclass(frozen=True)
class SparseAutoencoder(ConceptMethod):
    """An overcomplete top-k SAE, whose latents with most gradient × activation are the concepts.

    The other latents only feed the decoder.

    Args:
        expansion: The number of latents per concept.
        active: k, the number of active latents at each position.
    """

    concepts_class = Features
    expansion: int = 4
    active: int = 3

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Features:
        sample = budget.sample(train, seed)
        mean, deviation = mean_and_scale(sample)
        if deviation == 0:
            raise MethodFailedError("all the activations are the same")
        size, generator = self.expansion * n_concepts, torch.Generator().manual_seed(seed)
        # Initializing the latents from data points avoids most dead latents.
        start = normalize(sample[torch.randint(len(sample), (size,), generator=generator)] - mean)
        encoder, bias, decoder = parameters = [start / self.active, start.new_zeros(size), start]
        scale = deviation * train.width**0.5
        features = Features(mean, scale, encoder, bias, decoder, min(self.active, size), [])

        def loss(batch: Tensor) -> Tensor:
            error = (features.decode(features.encode(batch)) - batch) / scale
            return error.square().sum(1).mean()

        budget = replace(budget, batch_size=budget.batch_positions(train))
        minimize(loss, parameters, sample, budget, generator)
        strongest = _attributions(features, train.first(RANKING_ROWS), head).topk(n_concepts)
        return replace(features, chosen=sorted(strongest.indices.tolist()))


def _attributions(features: Features, data: Activations, head: Head) -> Tensor:
    """Return each latent's |gradient × activation|, summed over examples."""
    total = torch.zeros_like(features.bias)
    for _, (values, _), gradients in sensitivities(data, head):
        total += (features.encode(values) * (gradients @ features.directions.T)).sum(1).abs().sum(0)
    return total
