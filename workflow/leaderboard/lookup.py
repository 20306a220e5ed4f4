"""The control `lookup`: lists of tokens, found by counting and by leave-one-out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, Concepts
from causalconcept.concepts.sensitivity import margins
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head, HiddenWithTokens
from workflow.leaderboard.reference import Reference

# A list by counting has the tokens whose texts give a class this mean probability.
_PURITIES = (0.9, 0.6)
# A list by leave-one-out has this many of a class's strongest tokens.
_SIZES = (1, 2, 3, 4, 6, 8, 12, 24, 48)
_TRIAL_TEXTS = 16


@dataclass(frozen=True)
class TokenLists(Concepts):
    """Removing a list moves its tokens to the mean embedding.

    The scores say which lists have a position's token. One more tells `decode` which token it is.
    """

    embeddings: Tensor  # [tokens, width], by which a token is recognised
    members: Tensor  # [tokens, lists]
    mean: Tensor

    def encode(self, values: Tensor) -> Tensor:
        nearest = (values @ self.embeddings.T - self.embeddings.square().sum(1) / 2).argmax(-1)
        return torch.cat([self.members[nearest], nearest[..., None].to(values)], -1)

    def decode(self, scores: Tensor) -> Tensor:
        offsets = self.embeddings[scores[..., -1].long()] - self.mean
        return self.mean + scores[..., :-1].sum(-1, keepdim=True) * offsets

    @property
    def directions(self) -> Tensor:
        """A list has no direction, so it is removed by its decoder alone."""
        return self.mean.new_zeros(self.members.shape[1] + 1, len(self.mean))

    @property
    def explained(self) -> list[int]:
        return list(range(self.members.shape[1]))


@dataclass(frozen=True)
class Lookup(Reference):
    """It sees the tokens but no labels, and offers all its lists, to show what a list can do."""

    concepts_class = TokenLists
    least_texts: int = 10

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> TokenLists:
        embeddings, tokens = self._vocabulary()
        mean, has = train.mean(), torch.zeros(len(embeddings), len(train), dtype=torch.bool)
        has[tokens[tokens >= 0], (tokens >= 0).nonzero()[:, 0]] = True
        # The special tokens are in every text, but are no words.
        specials = torch.cat([tokens[:, 0], tokens.gather(1, train.lengths[:, None] - 1)[:, 0]])
        counted = (has.sum(1) >= self.least_texts).index_fill(0, specials, False)
        purity = normalize(has.float(), p=1) @ train.probabilities.cpu() * counted[:, None]
        drops = torch.zeros_like(purity)
        for token in counted.nonzero()[:, 0]:
            rows = has[token].nonzero()[:_TRIAL_TEXTS, 0]
            offsets = (tokens[rows] == token)[..., None].to(mean) * (embeddings[token] - mean)
            drops[token] = _leave_out(offsets, train.select(rows), head).cpu()
        lists = [own for own in _lists(purity, drops) if own.any()]
        if not lists:
            raise MethodFailedError(f"no token that matters is in {self.least_texts} texts")
        return TokenLists(embeddings, torch.stack(lists, 1).unique(dim=1).to(mean), mean)

    def _vocabulary(self) -> tuple[Tensor, Tensor]:
        """Return each token's mean embedding, and the fit's tokens `[rows, positions]`, or -1.

        The test rows' tokens are in the vocabulary too, so that none is mistaken for a listed one.
        """
        layer, masks, ids, values = self.task.at(0), [], [], []
        for data in (layer.fit, layer.test):
            hidden = data.batch(torch.arange(len(data)))
            assert isinstance(hidden, HiddenWithTokens)
            masks.append(hidden.mask.cpu())
            ids.append(hidden.tokens.inputs[hidden.mask])
            values.append(hidden.values[hidden.mask])
        index, every = torch.cat(ids).unique(return_inverse=True)[1], torch.cat(values)
        sums = every.new_zeros(int(index.max()) + 1, every.shape[1]).index_add(0, index, every)
        tokens = torch.full(masks[0].shape, -1)
        tokens[masks[0]] = index[: len(ids[0])].cpu()
        return sums / index.bincount()[:, None], tokens


@torch.no_grad()
def _leave_out(offsets: Tensor, texts: Activations, head: Head) -> Tensor:
    """For each class, how far its log-odds fall on average when `offsets` are subtracted."""
    hidden = texts.batch(torch.arange(len(texts)))
    logits = head.logits(hidden.with_values(hidden.values - offsets[:, : hidden.mask.shape[1]]))
    whole, classes = head.logits(hidden), torch.arange(logits.shape[1], device=logits.device)
    return torch.stack(
        [
            (margins(whole, own, head.task) - margins(logits, own, head.task)).mean()
            for own in classes[:, None].expand(-1, len(logits))
        ]
    )


def _lists(purity: Tensor, drops: Tensor) -> Iterator[Tensor]:
    """Yield masks over the tokens. Both arguments are `[tokens, classes]`."""
    for own, least in product(purity.T, _PURITIES):
        yield own > least
    for own, size in product(drops.T, _SIZES):
        yield (own > 0) & (own.argsort(descending=True).argsort() < size)
