"""Concept vectors and a decoder, trained on Eq. 7. CausalConcept and ConceptSHAP share this."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.batching import shuffled_batches
from causalconcept.concepts import losses
from causalconcept.concepts.contract import Budget, Concepts
from causalconcept.concepts.perceptron import Perceptron, mean_and_scale
from causalconcept.models.split import Head, Hidden
from causalconcept.progress import progress

SAMPLE = 4096


@dataclass(frozen=True)
class Bottleneck(Concepts):
    """A subclass says how cosines become scores.

    The decoder's output is in units of the activations' spread around their mean. Otherwise it
    would start, and step, far too coarsely for T5, whose states are tiny.
    """

    vectors: Tensor
    decoder: Perceptron
    threshold: float
    mean: Tensor
    scale: Tensor

    @classmethod
    def random(
        cls, train: Activations, n_concepts: int, hidden_units: int, threshold: float, seed: int
    ) -> Self:
        generator = torch.Generator().manual_seed(seed)
        vectors = torch.rand(n_concepts, train.width, generator=generator) - 0.5
        decoder = Perceptron.random(n_concepts, hidden_units, train.width, generator, train.device)
        spread = mean_and_scale(train.sample(SAMPLE, seed))
        return cls(vectors.to(train.device), decoder, threshold, *spread)

    def cosines(self, values: Tensor) -> Tensor:
        return normalize(values, dim=-1) @ self.directions.T

    def decode(self, scores: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.decoder(scores), self.scale)

    @property
    def directions(self) -> Tensor:
        return normalize(self.vectors, dim=-1)


@dataclass(frozen=True)
class Objective:
    """The weights of Eq. 7. A loss with weight 0 is not computed."""

    prediction: float = 1.0
    nearness: float = 0.1  # λ₁
    separation: float = 0.5  # λ₂
    autoencoding: float = 1.0  # λₑ
    causality: float = 1.0  # λ_c
    masking: losses.Masking = "random"
    mask_probability: float = 0.2
    # Divide Eq. 5 by the activations' variance, for a layer so small that it would vanish.
    relative_autoencoding: bool = False

    def loss(
        self,
        concepts: Bottleneck,
        head: Head,
        hidden: Hidden,
        model_probabilities: Tensor,
        generator: torch.Generator,
    ) -> Tensor:
        neighbours = max(1, len(hidden.values) // 4)
        total = losses.regularizer_loss(
            concepts.vectors, hidden, neighbours, self.nearness, self.separation
        )
        scores = concepts.encode(hidden.values)
        decoded = concepts.decode(scores)
        if self.autoencoding:
            unit = concepts.scale.square() if self.relative_autoencoding else 1
            total = total + self.autoencoding * losses.autoencoding_loss(decoded, hidden) / unit
        if not (self.prediction or self.causality):
            return total
        logits = head.logits(Hidden(decoded, hidden.mask))
        mismatch = losses.reconstruction_loss(logits, model_probabilities, head.task)
        total = total + self.prediction * mismatch
        if not self.causality:
            return total
        rows, removed = losses.choose_removals(
            scores,
            hidden.mask,
            len(concepts.explained),
            self.masking,
            self.mask_probability,
            generator,
        )
        if len(rows):
            kept = torch.arange(scores.shape[-1], device=scores.device) != removed[:, None, None]
            without = head(Hidden(concepts.decode(scores[rows] * kept), hidden.mask[rows]))
            effect = losses.causal_loss(head.task.probabilities(logits)[rows], without)
            total = total + self.causality * effect
        return total


class Trainer:
    """Changes the tensors of `concepts` in place, one stage at a time, with one Adam throughout."""

    def __init__(
        self, concepts: Bottleneck, train: Activations, head: Head, budget: Budget, seed: int
    ) -> None:
        self.concepts, self.train, self.budget = concepts, train, budget
        self.head = head.for_fitting(train.sample(SAMPLE, seed))
        self.generator = torch.Generator().manual_seed(seed)
        self.batches = shuffled_batches(train.lengths, budget.batch_size, self.generator)
        self.parameters = [concepts.vectors, *concepts.decoder.parameters]
        self.optimiser = torch.optim.Adam(self.parameters, budget.learning_rate, fused=True)

    def warm_up(self, objective: Objective) -> None:
        self.run("warm-up", replace(objective, prediction=0, causality=0), self.budget.warmup_steps)

    def run(self, label: str, objective: Objective, steps: int, train_decoder: bool = True) -> None:
        trained = self.parameters if train_decoder else [self.concepts.vectors]
        for parameter in trained:
            parameter.requires_grad_()
        for rows in progress(islice(self.batches, steps), label, steps):
            hidden, target = self.train.batch(rows), self.train.probabilities[rows]
            loss = objective.loss(self.concepts, self.head, hidden, target, self.generator)
            loss.backward(inputs=trained)
            self.optimiser.step()
            self.optimiser.zero_grad()
        for parameter in trained:
            parameter.requires_grad_(False)
