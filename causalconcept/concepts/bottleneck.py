"""Concept vectors and a decoder, trained on Eq. 7. CausalConcept and ConceptSHAP share this."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor
from torch.nn.functional import linear, normalize

from causalconcept.activations import Activations
from causalconcept.concepts import losses
from causalconcept.concepts.contract import Concepts
from causalconcept.concepts.mlp import Mlp, mean_and_scale
from causalconcept.models.split import Head, Hidden

SAMPLE_POSITIONS = 4096


def cosines_with(unit: Tensor, values: Tensor) -> Tensor:
    return values @ unit.T / values.norm(dim=-1, keepdim=True).clamp(min=1e-12)


@dataclass(frozen=True)
class Bottleneck(Concepts):
    """Concept vectors, and an MLP that decodes their scores (§3.2).

    A subclass says how cosines become scores. The decoder's output is in units of the activations'
    spread around their mean. Otherwise it would start, and step, far too coarsely for T5, whose
    states are tiny.
    """

    vectors: Tensor
    decoder: Mlp
    threshold: float
    mean: Tensor
    scale: Tensor

    @classmethod
    def random(
        cls, train: Activations, n_concepts: int, hidden_units: int, threshold: float, seed: int
    ) -> Self:
        generator = torch.Generator().manual_seed(seed)
        vectors = torch.rand(n_concepts, train.width, generator=generator) - 0.5
        decoder = Mlp.random(n_concepts, hidden_units, train.width, generator, train.device)
        spread = mean_and_scale(train.sample(SAMPLE_POSITIONS, seed))
        return cls(vectors.to(train.device), decoder, threshold, *spread)

    @abstractmethod
    def scores(self, cosines: Tensor) -> Tensor: ...

    def encode(self, values: Tensor) -> Tensor:
        return self.scores(cosines_with(self.directions, values))

    def decode(self, scores: Tensor) -> Tensor:
        return linear(self._features(scores), self.decoder.output_weight, self.offset)

    def logits(self, scores: Hidden, head: Head) -> Tensor:
        """ψ of the decoded scores."""
        features = scores.with_values(self._features(scores.values))
        return head.logits_after(features, self.decoder.output_weight, self.offset)

    def _features(self, scores: Tensor) -> Tensor:
        """The hidden units times `scale`, applied where there are the fewest numbers."""
        weight, bias = self.decoder.hidden_weight, self.decoder.hidden_bias
        return linear(scores, weight * self.scale, bias * self.scale).relu_()

    @property
    def offset(self) -> Tensor:
        """What the decoder gives where no hidden unit is active."""
        return self.decoder.output_bias * self.scale + self.mean

    @property
    def directions(self) -> Tensor:
        return normalize(self.vectors, dim=-1)

    @property
    def parameters(self) -> list[Tensor]:
        return [self.vectors, *self.decoder.parameters]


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

    @property
    def removal_chance(self) -> float:
        """Each concept's chance to be in the set S of Eq. 6, unless the strongest is removed."""
        return 1.0 if self.masking == "all" else self.mask_probability

    def loss(
        self,
        concepts: Bottleneck,
        head: Head,
        hidden: Hidden,
        model_probabilities: Tensor,
        generator: torch.Generator,
    ) -> Tensor:
        """Eq. 7 on one batch."""
        directions = concepts.directions
        cosines = cosines_with(directions, hidden.values)
        total = self.regularizer(directions, Hidden(cosines, hidden.mask))
        scores = concepts.scores(cosines)
        if self.autoencoding:
            decoded = concepts.decode(scores)
            unit = concepts.scale.square() if self.relative_autoencoding else 1
            total = total + self.autoencoding * losses.autoencoding_loss(decoded, hidden) / unit
        if not (self.prediction or self.causality):
            return total
        if self.autoencoding:
            logits = head.logits(hidden.with_values(decoded))
        else:
            logits = concepts.logits(hidden.with_values(scores), head)
        mismatch = losses.reconstruction_loss(logits, model_probabilities, head.task)
        total = total + self.prediction * mismatch
        if not self.causality:
            return total
        rows, kept = self.removals(scores, hidden.mask, len(concepts.explained), generator)
        if len(rows):
            without = concepts.logits(hidden.with_values(scores[rows] * kept, rows), head)
            effect = losses.causal_loss(*map(head.task.probabilities, (logits[rows], without)))
            total = total + self.causality * effect
        return total

    def regularizer(self, unit: Tensor, cosines: Hidden) -> Tensor:
        """Eq. 4, with a quarter of the batch as each concept's neighbours."""
        if not (self.nearness or self.separation):
            return unit.new_zeros(())
        neighbours = max(1, len(cosines.values) // 4)
        return losses.regularizer_loss(unit, cosines, neighbours, self.nearness, self.separation)

    def removals(
        self, scores: Tensor, mask: Tensor, removable: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """The example of each removal, and a factor for its scores that is 0 at one concept."""
        rows, removed = losses.choose_removals(
            scores, mask, removable, self.masking, self.mask_probability, generator
        )
        return rows, torch.arange(scores.shape[-1], device=scores.device) != removed[:, None, None]


@dataclass(frozen=True)
class TrainingStage:
    """Steps with one objective. What one stage freezes stays frozen."""

    label: str
    objective: Objective
    steps: int
    frozen: Literal["vectors", "decoder"] | None = None

    def frozen_in(self, concepts: Bottleneck) -> list[Tensor]:
        parts = {"vectors": [concepts.vectors], "decoder": concepts.decoder.parameters}
        return parts[self.frozen] if self.frozen else []
