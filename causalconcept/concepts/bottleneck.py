"""The concept bottleneck and its total loss (Eq. 7), shared by CausalConcept and ConceptSHAP."""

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
    """Return the cosine similarities `[..., concepts]` of activations with concept vectors.

    Args:
        unit: Unit-length concept vectors, `[concepts, width]`.
        values: Activations `[..., width]`.
    """
    return values @ unit.T / values.norm(dim=-1, keepdim=True).clamp(min=1e-12)


@dataclass(frozen=True)
class Bottleneck(Concepts):
    """Concept vectors C, and the MLP decoder g_θ from their scores back to activations (§3.2).

    The decoder's output is multiplied by `scale` and added to `mean`. Without that standardization,
    its initialization and step size would be far too large for T5's tiny activations.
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
        """Initialize the concept vectors from U(−0.5, 0.5), and the decoder as `nn.Linear` does.

        Args:
            train: The training activations, for their width, mean and scale.
            n_concepts: The number of concept vectors.
            hidden_units: The width of the decoder's hidden layer.
            threshold: β, below which a score is set to 0.
            seed: Seeds the initialization.
        """
        generator = torch.Generator().manual_seed(seed)
        vectors = torch.rand(n_concepts, train.width, generator=generator) - 0.5
        decoder = Mlp.random(n_concepts, hidden_units, train.width, generator, train.device)
        statistics = mean_and_scale(train.sample(SAMPLE_POSITIONS, seed))
        return cls(vectors.to(train.device), decoder, threshold, *statistics)

    @abstractmethod
    def scores(self, cosines: Tensor) -> Tensor:
        """Turn cosine similarities into concept scores.

        Args:
            cosines: `[..., concepts]`.
        """

    def encode(self, values: Tensor) -> Tensor:
        return self.scores(cosines_with(self.directions, values))

    def decode(self, scores: Tensor) -> Tensor:
        return linear(self._features(scores), self.decoder.output_weight, self.offset)

    def logits(self, scores: Hidden, head: Head) -> Tensor:
        """Return the surrogate's logits, ψ(g_θ(scores)).

        Args:
            scores: The concept scores, and the padding mask.
            head: ψ.
        """
        features = scores.with_values(self._features(scores.values))
        return head.logits_after(features, self.decoder.output_weight, self.offset)

    def _features(self, scores: Tensor) -> Tensor:
        """Return the decoder's hidden units times `scale`, which is cheapest to apply here."""
        weight, bias = self.decoder.hidden_weight, self.decoder.hidden_bias
        return linear(scores, weight * self.scale, bias * self.scale).relu_()

    @property
    def offset(self) -> Tensor:
        """The decoder's output when no hidden unit is active."""
        return self.decoder.output_bias * self.scale + self.mean

    @property
    def directions(self) -> Tensor:
        return normalize(self.vectors, dim=-1)

    @property
    def parameters(self) -> list[Tensor]:
        return [self.vectors, *self.decoder.parameters]


@dataclass(frozen=True)
class Objective:
    """The loss weights of Eq. 7; see `CausalConcept`. A loss with weight 0 is not computed."""

    prediction: float = 1.0
    nearness: float = 0.1  # λ₁
    separation: float = 0.5  # λ₂
    autoencoding: float = 1.0  # λₑ
    causality: float = 1.0  # λ_c
    masking: losses.Masking = "random"
    mask_probability: float = 0.2
    # Divide Eq. 5 by the activations' variance, so that it does not vanish if they are tiny.
    relative_autoencoding: bool = False

    @property
    def ablation_probability(self) -> float:
        """The probability that a concept is in the set S of Eq. 6, unless `masking` is "max"."""
        return 1.0 if self.masking == "all" else self.mask_probability

    def loss(
        self,
        concepts: Bottleneck,
        head: Head,
        hidden: Hidden,
        model_probabilities: Tensor,
        generator: torch.Generator,
    ) -> Tensor:
        """Eq. 7, the total loss of a batch: L = L_rec + L_reg + λₑ L_enc + λ_c L_cau.

        Args:
            concepts: The bottleneck in training.
            head: ψ.
            hidden: The batch's activations φ(x).
            model_probabilities: The model's own output ψ(φ(x)).
            generator: Samples the concepts to ablate.
        """
        directions = concepts.directions
        cosines = cosines_with(directions, hidden.values)
        total = self.regularizer(directions, Hidden(cosines, hidden.mask))
        scores = concepts.scores(cosines)
        if self.autoencoding:
            decoded = concepts.decode(scores)
            variance = concepts.scale.square() if self.relative_autoencoding else 1
            total = total + self.autoencoding * losses.autoencoding_loss(decoded, hidden) / variance
        if not (self.prediction or self.causality):
            return total
        if self.autoencoding:
            logits = head.logits(hidden.with_values(decoded))
        else:
            logits = concepts.logits(hidden.with_values(scores), head)
        reconstruction = losses.reconstruction_loss(logits, model_probabilities, head.task)
        total = total + self.prediction * reconstruction
        if not self.causality:
            return total
        rows, kept = self.ablations(scores, hidden.mask, len(concepts.explained), generator)
        if len(rows):
            without = concepts.logits(hidden.with_values(scores[rows] * kept, rows), head)
            effect = losses.causal_loss(*map(head.task.probabilities, (logits[rows], without)))
            total = total + self.causality * effect
        return total

    def regularizer(self, unit: Tensor, cosines: Hidden) -> Tensor:
        """Call `losses.regularizer_loss`, with a quarter of the batch size as N.

        Args:
            unit: The unit-length concept vectors.
            cosines: Their cosines with the batch's activations, and the padding mask.
        """
        if not (self.nearness or self.separation):
            return unit.new_zeros(())
        neighbours = max(1, len(cosines.values) // 4)
        return losses.regularizer_loss(unit, cosines, neighbours, self.nearness, self.separation)

    def ablations(
        self, scores: Tensor, mask: Tensor, n_ablatable: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Sample the ablations: each one's example, and a mask that is False at its concept.

        Args:
            scores: The concept scores, `[examples, positions, concepts]`.
            mask: False at padding.
            n_ablatable: Only this many concepts, from the first, can be chosen.
            generator: The source of randomness.
        """
        rows, removed = losses.sample_ablations(
            scores, mask, n_ablatable, self.masking, self.mask_probability, generator
        )
        return rows, torch.arange(scores.shape[-1], device=scores.device) != removed[:, None, None]


@dataclass(frozen=True)
class TrainingStage:
    """A number of training steps with one objective.

    Attributes:
        label: The name of its progress bar.
        objective: The loss weights.
        steps: The number of optimizer steps.
        frozen: The part to freeze. It stays frozen in later stages.
    """

    label: str
    objective: Objective
    steps: int
    frozen: Literal["vectors", "decoder"] | None = None

    def frozen_in(self, concepts: Bottleneck) -> list[Tensor]:
        """Return the parameters of `concepts` that this stage freezes."""
        parts = {"vectors": [concepts.vectors], "decoder": concepts.decoder.parameters}
        return parts[self.frozen] if self.frozen else []
