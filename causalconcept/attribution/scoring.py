"""Scoring texts with fitted concepts: which are present, in which words, and for which class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.attribution.tracing import trace
from causalconcept.attribution.words import word_scores
from causalconcept.concepts.contract import Concepts
from causalconcept.models.hooked import HookedModel
from causalconcept.models.split import Hidden
from causalconcept.text.tokens import Encoded, batch_of

_TRACED_CONCEPTS = 3


@dataclass(frozen=True)
class ConceptScorer:
    """Ranked concepts, with what it takes to turn their scores into an explanation.

    Everything but `concepts` and `mean` is indexed by a concept's id, and is on the host.
    """

    concepts: Concepts
    mean: Tensor  # what erasing moves an activation to
    order: list[int]  # for each id, the concept's number in `concepts`
    thresholds: Tensor  # a concept is present where its score is above this
    floors: Tensor  # its score at an ordinary word
    support: Tensor  # [concepts, classes]: the probability lost by erasing it where it is present

    @property
    def directions(self) -> Tensor:
        return self.concepts.directions[self.order]

    def word_support(self, words: Tensor, classes: Tensor) -> Tensor:
        """Each word's concepts `[words, concepts]`, weighed by their support for `classes`.

        A concept counts in full from its threshold up, and little near its floor.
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


def score_batch(
    model: HookedModel,
    concepts: Concepts,
    order: list[int],
    hidden: Hidden,
    encoded: Sequence[Encoded],
) -> Iterator[TextScores]:
    """Score each text of a batch, and its words, with the concepts in `order`."""
    scores = concepts.encode(hidden.values)[..., order].cpu()
    ignored = model.ignored.in_batch(hidden, batch_of(encoded))
    for tokens, mask, text in zip(scores, (hidden.mask & ~ignored).cpu(), encoded, strict=True):
        whole, tokens = tokens[mask].amax(0), tokens * mask[:, None]
        if model.pooled:
            tokens = _traced(model, concepts, order, whole, text)
        words = word_scores(tokens, text)
        terms = words if text.terms is None else word_scores(tokens, text.by_terms())
        yield TextScores(whole, words, terms)


def _traced(
    model: HookedModel, concepts: Concepts, order: list[int], whole: Tensor, text: Encoded
) -> Tensor:
    """Share the strongest concepts' scores among the tokens, so that the best token has it all."""
    top = whole.topk(min(_TRACED_CONCEPTS, len(order))).indices
    example = batch_of([text]).to(model.hardware.device)
    relevance = trace(model, concepts, example, [order[place] for place in top]).relu().T
    tokens = torch.zeros(len(text.tokens), len(order))
    tokens[:, top] = whole[top] * relevance / relevance.amax(0).clamp(min=1e-30)
    return tokens
