"""A top-k sparse autoencoder (Gao et al., 2024)."""

from dataclasses import dataclass, replace
from itertools import islice

import torch
from torch import Tensor
from torch.nn.functional import linear, normalize

from causalconcept.activations import Activations
from causalconcept.concepts.adam import Adam
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.mlp import mean_and_scale
from causalconcept.concepts.sensitivity import sensitivities
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head
from causalconcept.runtime.batching import shuffled_batches
from causalconcept.runtime.progress import progress

RANKING_ROWS = 256


@dataclass(frozen=True)
class Features(Concepts):
    mean: Tensor
    scale: Tensor
    encoder: Tensor
    bias: Tensor
    decoder: Tensor
    active: int
    chosen: list[int]

    def encode(self, values: Tensor) -> Tensor:
        drive = linear((values - self.mean) / self.scale, self.encoder, self.bias)
        top = drive.topk(self.active)
        return torch.zeros_like(drive).scatter(-1, top.indices, top.values.relu())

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
    """It learns more features than are asked for, as such autoencoders are meant to.

    Those with the most gradient × activation are the concepts; the rest only feed the decoder.
    """

    concepts_class = Features
    expansion: int = 4
    active: int = 3

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Features:
        sample = budget.sample(train, seed)
        mean, spread = mean_and_scale(sample)
        if spread == 0:
            raise MethodFailedError("all the activations are the same")
        size, generator = self.expansion * n_concepts, torch.Generator().manual_seed(seed)
        # A feature that starts on an activation is seldom dead.
        start = normalize(sample[torch.randint(len(sample), (size,), generator=generator)] - mean)
        encoder, bias, decoder = parameters = [start / self.active, start.new_zeros(size), start]
        scale = spread * train.width**0.5
        features = Features(mean, scale, encoder, bias, decoder, min(self.active, size), [])
        optimiser = Adam([weight.requires_grad_() for weight in parameters], budget.learning_rate)
        batches = shuffled_batches(
            torch.ones(len(sample)), budget.batch_positions(train), generator
        )
        steps = budget.steps + budget.warmup_steps
        for rows in progress(islice(batches, steps), "sparse autoencoder", steps):
            error = (features.decode(features.encode(sample[rows])) - sample[rows]) / scale
            error.square().sum(1).mean().backward()
            optimiser.step()
            optimiser.zero_grad()
        for parameter in parameters:
            parameter.requires_grad_(False)
        strongest = _attributions(features, train.first(RANKING_ROWS), head).topk(n_concepts)
        return replace(features, chosen=sorted(strongest.indices.tolist()))


def _attributions(features: Features, data: Activations, head: Head) -> Tensor:
    total = torch.zeros_like(features.bias)
    for _, (values, _), gradients in sensitivities(data, head):
        total += (features.encode(values) * (gradients @ features.directions.T)).sum(1).abs().sum(0)
    return total
