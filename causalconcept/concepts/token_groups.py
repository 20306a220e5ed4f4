"""Knockout's concepts at the embeddings: disjoint groups of similar tokens that act alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from causalconcept.activations import Activations
from causalconcept.concepts.clustering import cluster_directions
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Task

# Activations that are no tokens, as at a pooled or a higher layer, are quantized to this many.
_CODES, _TEXTS_PER_CODE = 64, 4
# A token in this share of the texts, such as [CLS], tells none of them apart.
_EVERYWHERE = 0.95
_LEAST_TELLING = 0.1
# Pseudo-counts, which shrink the estimates for a rare token, position or pair of tokens.
_TOKEN_PRIOR, _ASSOCIATION_PRIOR, _POSITION_PRIOR, _PAIR_PRIOR = 2, 10, 20, 10
# The weight of a gap in strength, which keeps a planted "oslo" apart from a natural "baghdad".
_STRENGTH_GAP = 0.3
# Training can give a backdoor the embedding of its class's words, but only the backdoor overrides
# other evidence. Embeddings count less above this gap in that, and not at all above twice this.
_OVERRIDING_GAP = 0.14
# Groups merge above the first. Those that are still too small merge above the second.
_SIMILAR, _RELATED = 0.11, 0.07
# A group needs this share of all the evidence, or else this share of the largest group's.
_OF_ALL, _OF_LARGEST = 0.03, 0.25
_CHUNK = 8192


@dataclass(frozen=True)
class Occurrences:
    """The positions that are neither padding nor ignored, in reading order, on the CPU.

    Attributes:
        index: Each one's index into `Activations.values`.
        rows: Its example.
        columns: Its position there.
        tokens: Its token, numbered from 0.
        special: Whether that is a token like [CLS], which has no share of the evidence.
        support: Its signed share of its example's integrated gradients.
        sensitivity: Its share of its example's squared gradient norm.
    """

    index: Tensor
    rows: Tensor
    columns: Tensor
    tokens: Tensor
    special: Tensor
    support: Tensor
    sensitivity: Tensor

    @classmethod
    def read(cls, train: Activations, seed: int) -> Self:
        """List the positions of activations that have their `attributions`."""
        assert train.attributions is not None
        rows = torch.repeat_interleave(train.lengths)
        columns = torch.arange(len(rows)) - (train.lengths.cumsum(0) - train.lengths)[rows]
        index = train.starts[rows] + columns
        if train.ignored is not None:
            index, rows, columns = (own[~train.ignored[index]] for own in (index, rows, columns))
        products, norms = train.attributions[index].double().T

        def shares(values: Tensor) -> Tensor:
            return (values / rows.bincount(values.abs())[rows]).nan_to_num(0).float()

        special = torch.zeros(len(index), dtype=torch.bool)
        if train.tokens is not None:
            tokens = train.tokens[index, 0].unique(return_inverse=True)[1]
            for at_edge in (columns == 0, columns == train.lengths[rows] - 1):
                special |= (tokens.bincount(at_edge.float()) >= _EVERYWHERE * len(train))[tokens]
        if not norms.any():
            raise MethodFailedError("the model's output does not vary with these activations")
        if train.tokens is None or not norms[~special].any():
            tokens, special = _quantized(train, index, shares(norms), seed), special & False
        support, sensitivity = shares(products * ~special), shares(norms.square() * ~special)
        return cls(index, rows, columns, tokens, special, support, sensitivity)

    @property
    def text_counts(self) -> Tensor:
        """For each token, the number of examples that have it."""
        examples = int(self.rows.max()) + 1
        return ((self.tokens * examples + self.rows).unique() // examples).bincount()


def _quantized(train: Activations, index: Tensor, weights: Tensor, seed: int) -> Tensor:
    points = normalize(train.values[index].to(train.device) - train.mean())
    count = min(_CODES, max(2, len(train) // _TEXTS_PER_CODE))
    return cluster_directions(points, weights.to(points) + 1e-6, count, 1, seed).argmax(0).cpu()


def token_groups(
    found: Occurrences, train: Activations, task: Task, count: int, leaves: int, relied: float
) -> list[Tensor]:
    """Cluster the tokens that support each class, and return the groups with most evidence first.

    Args:
        found: The positions of `train`.
        train: The training activations.
        task: The classifier's.
        count: The most groups to return.
        leaves: The most tokens to cluster.
        relied: A token needs this multiple of an average position's share of its texts' evidence.
    """
    counts = found.text_counts
    predicted = _classes(train.probabilities.cpu(), task)
    evidence, classes = _evidence(found, predicted)
    telling = (counts > 1) & (counts < _EVERYWHERE * len(train))
    # In a few short texts, the words may all be different, or all the same.
    telling |= evidence[telling].sum() < _LEAST_TELLING * evidence.sum()
    strengths = evidence / (counts + _TOKEN_PRIOR) * telling
    if not strengths.any():
        raise MethodFailedError("no token supports one class more than the others")
    least = relied * min(len(train) / len(found.rows), float(strengths.max()))
    kept = (strengths * counts**0.25 * (strengths > least)).argsort(descending=True, stable=True)
    kept = kept[: min(leaves, int((strengths > least).sum()))]
    embeddings, strengths, classes = _embeddings(found, train)[kept], strengths[kept], classes[kept]
    has = torch.zeros(len(kept), len(train))
    position, token = (found.tokens[:, None] == kept).nonzero().T
    has[token, found.rows[position]] = 1
    overriding = _overriding(has, strengths, classes, predicted)
    apart = ((overriding[:, None] - overriding).abs() - _OVERRIDING_GAP) / _OVERRIDING_GAP
    similarity = embeddings @ embeddings.T * (1 - apart.clamp(0, 1)) + _cooccurrence(has)
    similarity -= _STRENGTH_GAP * (strengths[:, None] - strengths).abs()
    similarity[classes[:, None] != classes] = -torch.inf
    labels = _agglomerate(similarity, evidence[kept])
    # Weighted by strength again, or common words that hardly matter would crowd out a rare flaw.
    totals, weighted = (labels.bincount(evidence[kept] * own) for own in (1, strengths))
    enough = torch.stack([_is_enough(totals), _is_enough(weighted)]).any(0)
    ranked = (weighted * enough).argsort(descending=True)
    return [kept[labels == label] for label in ranked[: min(count, int(enough.sum()))]]


def _is_enough(totals: Tensor) -> Tensor:
    return totals >= min(_OF_ALL * totals.sum(), _OF_LARGEST * totals.max())


def _classes(probabilities: Tensor, task: Task) -> Tensor:
    """Each example's predicted classes as a mask. For multi-label, "none" is one more class."""
    predicted = task.predict(probabilities)
    if task is Task.SINGLE_LABEL:
        return one_hot(predicted, probabilities.shape[1]).float()
    return torch.cat([predicted, ~predicted.any(1, keepdim=True)], 1).float()


def _evidence(found: Occurrences, classes: Tensor) -> tuple[Tensor, Tensor]:
    """Return how many texts' worth of evidence each token gives, and for which class.

    That is the geometric mean of its sensitivity and of its lead in support for the class.
    """
    zeros = torch.zeros(int(found.tokens.max()) + 1, classes.shape[1])
    support, sensitivity, counts = (
        zeros.index_add(0, found.tokens, shares[:, None] * classes[found.rows])
        for shares in (found.support, found.sensitivity, torch.ones(len(found.rows)))
    )
    # A token that supports every prediction, as a full stop does, supports no class.
    lead = support - (support.sum(1, keepdim=True) - support) / (classes.shape[1] - 1)
    # In a saturated model one step of integrated gradients can have the wrong sign, so a token
    # that nearly always goes with a class leads by its sensitivity.
    total, rates = found.tokens.bincount()[:, None], classes.mean(0)
    excess = (counts - total * rates) / ((total + _ASSOCIATION_PRIOR) * (1 - rates).clamp(min=0.01))
    lead = lead.maximum(sensitivity * excess.relu().square().where(rates < 1, 1))
    evidence, best = (lead * sensitivity).sqrt().max(1)
    return evidence, best


def _embeddings(found: Occurrences, train: Activations) -> Tensor:
    """Each token's mean activation, less the mean at its positions; centred and of unit length."""

    def sums(keys: Tensor, offsets: Tensor) -> Tensor:
        total = torch.zeros(int(keys.max()) + 1, train.width)
        for part in torch.arange(len(keys)).split(_CHUNK):
            values = train.values[found.index[part]].cpu() - offsets[found.columns[part]]
            total.index_add_(0, keys[part], values)
        return total

    counts = found.columns.bincount()[:, None]
    mean = train.mean().cpu().expand(len(counts), -1)
    by_position = mean + sums(found.columns, mean) / (counts + _POSITION_PRIOR)
    means = sums(found.tokens, by_position) / found.tokens.bincount()[:, None]
    return normalize(means - means.mean(0))


def _overriding(has: Tensor, strengths: Tensor, classes: Tensor, predicted: Tensor) -> Tensor:
    """How much evidence for other classes each token overrides, from 0 to a usual text's 1."""
    by_class = has.T @ (one_hot(classes, predicted.shape[1]) * strengths[:, None])
    usual = (by_class * predicted).sum(0) / predicted.sum(0).clamp(min=1)
    by_class = by_class / usual.clamp(min=strengths.min())
    against = (by_class.sum(1, keepdim=True) - by_class).clamp(max=1)
    wins = has * predicted.T[classes]
    # A rare token's value is shrunk toward that of its class's texts.
    typical = (against * predicted).sum(0) / predicted.sum(0).clamp(min=1)
    total = (wins * against.T[classes]).sum(1) + _ASSOCIATION_PRIOR * typical[classes]
    return total / (wins.sum(1) + _ASSOCIATION_PRIOR)


def _cooccurrence(has: Tensor) -> Tensor:
    """The share of the commoner token's texts that have both, beyond chance, as in a phrase."""
    counts = has.sum(1)
    surplus = has @ has.T - counts[:, None] * counts / has.shape[1]
    return surplus.relu() / (counts.maximum(counts[:, None]) + _PAIR_PRIOR)


def _agglomerate(similarity: Tensor, weights: Tensor) -> Tensor:
    """Label the points by weighted average linkage, which SciPy lacks.

    With weights, the tree rests on the frequent tokens, which any sample of the texts has.
    """
    links, mass = similarity.double().numpy(), weights.double().numpy()
    labels = np.arange(len(links))
    np.fill_diagonal(links, -np.inf)

    def merge(among: np.ndarray, least: float) -> bool:
        candidates = np.where(among & among[:, None], links, -np.inf)
        first, second = np.unravel_index(candidates.argmax(), links.shape)
        if candidates[first, second] <= least:
            return False
        merged = np.average(links[[first, second]], 0, mass[[first, second]])
        links[first], links[:, first] = merged, merged
        links[second], links[:, second] = -np.inf, -np.inf
        mass[first], mass[second] = mass[first] + mass[second], 0
        labels[labels == second] = first
        return True

    while merge(mass > 0, _SIMILAR) or merge(mass < _OF_ALL * mass.sum(), _RELATED):
        pass
    return torch.from_numpy(labels)
