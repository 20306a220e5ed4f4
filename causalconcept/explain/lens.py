"""Fitted concepts as a way to read a text: which are present, in which words, and to what end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.attribution.tracing import trace
from causalconcept.concepts.contract import Concepts
from causalconcept.models.encoding import Encoded, batch_of
from causalconcept.models.split import Hidden
from causalconcept.models.tapped import TappedModel

_TRACED_CONCEPTS = 3


@dataclass(frozen=True)
class Lens:
    """Everything but `concepts` and `mean` is indexed by a concept's id, and is on the host."""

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
class Reading:
    """The concepts' scores in one text."""

    whole: Tensor  # [concepts]
    words: Tensor  # [words, concepts]


def read_batch(
    model: TappedModel,
    concepts: Concepts,
    order: list[int],
    hidden: Hidden,
    encoded: Sequence[Encoded],
) -> Iterator[Reading]:
    scores = concepts.encode(hidden.values)[..., order].cpu()
    spared = model.spared.in_batch(hidden, batch_of(encoded))
    for tokens, mask, text in zip(scores, (hidden.mask & ~spared).cpu(), encoded, strict=True):
        whole, tokens = tokens[mask].amax(0), tokens * mask[:, None]
        if model.pooled:
            tokens = _traced(model, concepts, order, whole, text)
        token, word = text.links
        words = tokens.new_zeros(len(text.words), len(order))
        places = word[:, None].expand(-1, len(order))
        yield Reading(whole, words.scatter_reduce_(0, places, tokens[token], "amax"))


def _traced(
    model: TappedModel, concepts: Concepts, order: list[int], whole: Tensor, text: Encoded
) -> Tensor:
    """Share the strongest concepts' scores among the tokens, so that the best token has it all."""
    top = whole.topk(min(_TRACED_CONCEPTS, len(order))).indices
    example = batch_of([text]).to(model.hardware.device)
    relevance = trace(model, concepts, example, [order[one] for one in top]).relu().T
    tokens = torch.zeros(len(text.tokens), len(order))
    tokens[:, top] = whole[top] * relevance / relevance.amax(0).clamp(min=1e-30)
    return tokens


def presence_thresholds(scores: Tensor) -> Tensor:
    """For each column, the cut that best parts high scores from low ones (Otsu's method)."""
    ranked = scores.double().sort(0).values
    below = torch.arange(1, len(ranked))[:, None]
    sums = (ranked - ranked.mean(0)).cumsum(0)[:-1]
    best = (sums.square() / (below * (len(ranked) - below))).argmax(0, keepdim=True)
    return ((ranked.gather(0, best) + ranked.gather(0, best + 1))[0] / 2).float()
