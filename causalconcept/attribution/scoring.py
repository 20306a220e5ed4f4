"""Concept scores for whole texts and for their words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.attribution.tracing import trace
from causalconcept.attribution.words import word_scores
from causalconcept.concepts.context_gates import ContextGates
from causalconcept.concepts.contract import Concepts
from causalconcept.models.hooked import HookedModel
from causalconcept.models.split import Batch, Hidden
from causalconcept.text.tokens import Encoded, batch_of

_TRACED_CONCEPTS = 3


@dataclass(frozen=True)
class ConceptScorer:
    """Ranked concepts, with the statistics that turn their scores into an explanation.

    `thresholds`, `floors` and `support` are indexed by concept id, and are on the CPU.

    Attributes:
        concepts: The fitted concepts at the explainer's layer.
        mean: The mean activation there, for mean ablation.
        order: For each id, the concept's index in `concepts`, counting on through those `above`.
        thresholds: A concept is present where its score exceeds this.
        floors: Its baseline score, at a typical word.
        support: `[concepts, classes]`: the probability lost by erasing it where it is present.
        above: The concepts at higher layers.
    """

    concepts: Concepts
    mean: Tensor
    order: list[int]
    thresholds: Tensor
    floors: Tensor
    support: Tensor
    above: Mapping[int, ContextGates]

    def word_support(self, words: Tensor, classes: Tensor) -> Tensor:
        """Attribute a prediction to words through their concepts.

        It is used where there are no per-token gradients (a pooled layer), and by stored explainers
        whose `word_scores` is "concepts". A concept's weight grows quadratically from 0 at its
        floor, and is 1 at its threshold.

        Args:
            words: The concept scores, `[words, concepts]`.
            classes: The weight of each class, such as the one-hot prediction.
        """
        strength = (words - self.floors).relu() / (self.thresholds - self.floors).clamp(min=1e-6)
        return strength.square() @ (self.support @ classes)


@dataclass(frozen=True)
class TextScores:
    """The concepts' scores in one text."""

    whole: Tensor  # [concepts]
    words: Tensor  # [words, concepts]
    terms: Tensor  # [terms, concepts]; terms are the words, split further for use as keywords

    def select(self, concepts: list[int]) -> "TextScores":
        return TextScores(self.whole[concepts], self.words[:, concepts], self.terms[:, concepts])


def locate(
    concepts: Concepts, above: Mapping[int, ContextGates]
) -> list[tuple[int | None, Concepts, int]]:
    """For each index of `ConceptScorer.order`: its layer above, its concepts and its index there.

    Args:
        concepts: Those at the explainer's own layer, for which the layer is None.
        above: Those at higher layers.
    """
    layers: list[tuple[int | None, Concepts]] = [(None, concepts), *above.items()]
    return [(layer, own, index) for layer, own in layers for index in range(len(own.directions))]


def score_batch(
    model: HookedModel,
    concepts: Concepts,
    order: list[int],
    hidden: Hidden,
    encoded: Sequence[Encoded],
    above: Sequence[tuple[HookedModel, ContextGates]] = (),
) -> Iterator[TextScores]:
    """Yield the concept scores of each text of a batch, and of its words.

    Args:
        model: The split classifier.
        concepts: The fitted concepts.
        order: The indices of the concepts to score.
        hidden: The batch's activations.
        encoded: The batch's tokenized texts.
        above: The concepts at each higher layer, with the classifier split there.
    """
    batch = batch_of(encoded)
    layers = [concepts.encode(hidden.values), *(_context_scores(*own, batch) for own in above)]
    scores, ignored = torch.cat(layers, -1)[..., order].cpu(), model.ignored.in_batch(hidden, batch)
    for tokens, mask, text in zip(scores, (hidden.mask & ~ignored).cpu(), encoded, strict=True):
        whole, tokens = tokens[mask].amax(0), tokens * mask[:, None]
        if model.pooled:
            tokens = _traced(model, concepts, order, whole, text)
        words = word_scores(tokens, text)
        terms = words if text.terms is None else word_scores(tokens, text.by_terms())
        yield TextScores(whole, words, terms)


def _context_scores(model: HookedModel, gates: ContextGates, batch: Batch) -> Tensor:
    """Score the texts that have a gate's anchor. That takes the text's score, as [SEP] may fire."""
    batch = batch.to(model.hardware.device)
    anchors = (batch.inputs[..., None] == gates.anchors) & batch.mask[..., None]
    scores = anchors.float()
    if (rows := anchors.any((1, 2))).any():
        chosen, anchors = batch.map(lambda part: part[rows]), anchors[rows]
        hidden = model.phi(chosen)
        scored = hidden.mask & ~model.ignored_positions(hidden, chosen)
        own = gates.encode(hidden.values) * scored[..., None] * anchors.any(1, keepdim=True)
        scores[rows] = own.where(~anchors, own.amax(1, keepdim=True))
    return scores


def _traced(
    model: HookedModel, concepts: Concepts, order: list[int], whole: Tensor, text: Encoded
) -> Tensor:
    """Score a pooled layer's tokens by relevance, with the text's score as the maximum."""
    top = whole.topk(min(_TRACED_CONCEPTS, len(order))).indices
    example = batch_of([text]).to(model.hardware.device)
    relevance = trace(model, concepts, example, [order[index] for index in top]).relu().T
    tokens = torch.zeros(len(text.tokens), len(order))
    tokens[:, top] = whole[top] * relevance / relevance.amax(0).clamp(min=1e-30)
    return tokens
