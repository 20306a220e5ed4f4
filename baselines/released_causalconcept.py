"""CausalConcept as its released code implements it, where that differs from the paper."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, normalize

from causalconcept.activations import Activations
from causalconcept.concepts import losses
from causalconcept.concepts.bottleneck import Objective, cosines_with
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.trainer import Trainer
from causalconcept.models.split import Head, Hidden

THRESHOLD = 0.1
MAX_GRADIENT_NORM = 5.0
# The learning rate is 3e-4 in the first stage and 1e-3 in the second.
SECOND_STAGE_FACTOR = 1e-3 / 3e-4


def _normalize_sum(products: Tensor) -> Tensor:
    return products / (products.sum(-1, keepdim=True) + 1e-3)


def _scores(products: Tensor, cosines: Tensor) -> Tensor:
    return _normalize_sum(products * (cosines.softmax(-1) >= THRESHOLD))


@dataclass(frozen=True)
class ReleasedConcepts(Concepts):
    """Concepts whose scores are masked dot products, normalized to sum to 1."""

    vectors: Tensor
    hidden_weight: Tensor
    output_weight: Tensor
    softmax_twice: bool

    def encode(self, values: Tensor) -> Tensor:
        return _scores(values @ self.directions.T, cosines_with(self.directions, values))

    def decode(self, scores: Tensor) -> Tensor:
        return linear(self.features(scores), self.output_weight)

    def features(self, scores: Tensor) -> Tensor:
        """Return the hidden units. Renormalizing hands an ablated score to the other concepts."""
        return linear(_normalize_sum(scores), self.hidden_weight).relu()

    def reported(self, probabilities: Tensor) -> Tensor:
        return probabilities.softmax(-1) if self.softmax_twice else probabilities

    @property
    def directions(self) -> Tensor:
        return normalize(self.vectors, dim=-1)

    @property
    def explained(self) -> list[int]:
        return list(range(len(self.vectors) - 1))

    @property
    def parameters(self) -> list[Tensor]:
        return [self.vectors, self.hidden_weight, self.output_weight]


@dataclass(frozen=True)
class ReleasedCausalConcept(Objective, ConceptMethod):
    """The released code's scores, bias-free decoder, hard labels and training schedule.

    It also takes the loss weights of `CausalConcept`. That code applies the last three options to
    some models only.

    Args:
        hidden_units: The width of the decoder's hidden layer.
        only_class_1: Compute the causal loss on class 1 alone.
        softmax_twice_in_loss: Apply softmax twice to the ablated output in the causal loss.
        softmax_twice_in_ace: Apply softmax twice to the outputs in ACE.
    """

    concepts_class = ReleasedConcepts
    hidden_units: int = HIDDEN_UNITS
    only_class_1: bool = False
    softmax_twice_in_loss: bool = False
    softmax_twice_in_ace: bool = False

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> ReleasedConcepts:
        generator = torch.Generator().manual_seed(seed)
        width, hidden = train.width, self.hidden_units
        vectors, hidden_weight, output_weight = (
            (torch.rand(shape, generator=generator) - 0.5).to(train.device)
            for shape in ((n_concepts, width), (hidden, n_concepts), (width, hidden))
        )
        concepts = ReleasedConcepts(
            vectors, hidden_weight, output_weight, self.softmax_twice_in_ace
        )
        trainer = Trainer(concepts, train, head, budget, seed, MAX_GRADIENT_NORM)
        first = budget.steps // 2
        trainer.warm_up(self)
        trainer.run("stage 1", replace(self, causality=0), first)
        trainer.freeze([hidden_weight, output_weight])
        trainer.optimizer.param_groups[0]["lr"] *= SECOND_STAGE_FACTOR
        trainer.run("stage 2", self, budget.steps - first)
        return concepts

    def loss(
        self,
        concepts: Any,
        head: Head,
        hidden: Hidden,
        model_probabilities: Tensor,
        generator: torch.Generator,
    ) -> Tensor:
        directions, lengths = concepts.directions, hidden.values.norm(dim=-1, keepdim=True)
        products = hidden.values @ directions.T
        cosines = products / lengths.clamp(min=1e-12)
        scores = _scores(products, cosines)
        decoded = concepts.decode(scores)
        unit = Hidden(normalize(hidden.values, dim=-1), hidden.mask)
        total = self.regularizer(directions, Hidden(cosines, hidden.mask))
        total = total + self.autoencoding * losses.autoencoding_loss(decoded, unit)
        if not (self.prediction or self.causality):
            return total
        logits = head.logits(Hidden(decoded, hidden.mask))
        hard_labels = head.task.predict(model_probabilities)
        total = total + self.prediction * head.task.cross_entropy(logits, hard_labels)
        if not self.causality:
            return total
        rows, kept = self.ablations(scores, hidden.mask, len(concepts.explained), generator)
        if not len(rows):
            return total
        unthresholded = Hidden(concepts.features(products[rows] * kept), hidden.mask[rows])
        without = head.logits_after(unthresholded, concepts.output_weight, None)
        without = head.task.probabilities(without)
        if self.softmax_twice_in_loss:
            without = without.softmax(-1)
        classes = slice(1, 2) if self.only_class_1 else slice(None)
        effect = losses.causal_loss(
            head.task.probabilities(logits)[rows, classes], without[:, classes]
        )
        return total + self.causality * effect
