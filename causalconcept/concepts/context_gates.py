"""Knockout's concepts above the embeddings: gates that undo what a word's place does to it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from causalconcept.activations import Activations, collect
from causalconcept.concepts.contract import Budget, all_input_scores
from causalconcept.concepts.distillation import distill
from causalconcept.concepts.gates import Gates, fit_probes
from causalconcept.concepts.word_moves import Flips, moved
from causalconcept.models.split import Head, Hidden, SplitModel

_OTHERS_PER_FLIP, _JUDGED_TEXTS = 8, 24
# A token has the context if it lies within this share of the moves' mean shift from those that do.
_TOLERANCE = 0.35
_STEPS_PER_FLIP, _MOST_STEPS, _BATCH_SIZE = 2, 120, 6
# A gate's agreement with the moves: it is kept above the first, and ends the search at the second.
_ACCEPTED, _GOOD = 0.4, 0.7


@dataclass(frozen=True)
class ContextGates(Gates):
    """Gates at one layer, each with the id of the token whose place it depends on."""

    present_above = 0.5
    anchors: Tensor

    @classmethod
    def of(cls, found: list[tuple[Gates, int]]) -> Self:
        """Join gates by folding each one's standardization into its parameters."""
        weights = torch.cat([own.weights / own.scale for own, _ in found])
        biases = torch.cat([own.biases - own.weights @ own.mean / own.scale for own, _ in found])
        vectors = torch.cat([own.vectors * own.scale for own, _ in found])
        anchors = torch.tensor([anchor for _, anchor in found], device=weights.device)
        return cls(0 * weights[0], weights.new_ones(()), weights, biases, vectors, anchors)


def context_gates(
    candidates: Iterable[Flips],
    train: Activations,
    models: Mapping[int | str, SplitModel],
    count: int,
    seed: int,
) -> dict[int | str, ContextGates]:
    """Give each set of flips a gate, at the layer where its ablation best reproduces the moves.

    Args:
        candidates: The flips to explain.
        train: The training activations, with their tokens.
        models: The classifier, split at each layer to try, lowest first.
        count: The most gates to return.
        seed: Seeds the training.
    """
    by_layer: dict[int | str, list[tuple[Gates, int]]] = defaultdict(list)
    for flips in candidates:
        best, chosen = _ACCEPTED, None
        for layer, model in models.items():
            if best < _GOOD and (fitted := _fit(flips, train, model, seed)) and fitted[1] > best:
                best, chosen = fitted[1], (layer, fitted[0])
        if chosen:
            by_layer[chosen[0]].append((chosen[1], flips.anchor))
        if sum(map(len, by_layer.values())) == count:
            break
    return {layer: ContextGates.of(by_layer[layer]) for layer in models if layer in by_layer}


def _fit(
    flips: Flips, train: Activations, model: SplitModel, seed: int
) -> tuple[Gates, float] | None:
    """Return a gate at one layer with its agreement, or None if no token there has the context."""
    count = _OTHERS_PER_FLIP * len(flips.rows)
    others = torch.cat([flips.tried[:count], torch.arange(min(count // 4, len(train)))]).unique()
    rows = torch.cat([flips.rows, others[~torch.isin(others, flips.rows)]])
    data, after = (
        collect(model, own.inputs, probabilities=own.probabilities).to(str(train.device))
        for own in (train.select(rows), moved(train.select(flips.rows), flips.order))
    )
    if not (gate := _initial_gate(data, after, model.head)):
        return None
    shifts = torch.zeros(data.probabilities.shape)
    shifts[: len(after)] = flips.outputs - after.probabilities.cpu()
    budget = Budget(min(_MOST_STEPS, _STEPS_PER_FLIP * len(after)), _BATCH_SIZE)
    known = torch.ones(1, len(data), dtype=torch.bool)
    gate = distill(gate, shifts[None], known, data, model.head, budget, seed)
    return gate, _agreement(gate, data, shifts, model.head)


@torch.no_grad()
def _agreement(gate: Gates, data: Activations, shifts: Tensor, head: Head) -> float:
    """The share of `shifts` that ablation reproduces, on some rows that flip or where it fires."""
    flipping, firing = (
        shifts.any(1),
        all_input_scores(gate, data)[:, 0] > ContextGates.present_above,
    )
    judged = (flipping | firing).nonzero()[:: max(1, int(flipping.sum()) // _JUDGED_TEXTS), 0]
    data, shifts = data.select(judged), shifts[judged].to(data.device)

    def error(rows: Tensor, hidden: Hidden) -> float:
        ablated = gate.ablation_fn([0], gate.mean)(hidden.values)
        values = ablated.where(data.scored_positions(rows)[..., None], hidden.values)
        outputs = head(hidden.with_values(values))
        return float((outputs - data.probabilities[rows] - shifts[rows]).abs().sum())

    return 1 - sum(own for _, own in data.map("ablating", error)) / float(shifts.abs().sum())


def _initial_gate(data: Activations, after: Activations, head: Head) -> Gates | None:
    """Find the token that the moves change most, and fit a probe to where it has the context.

    The first rows of `data` are those that flip, and `after` has them with their anchor moved.
    """
    (ids, values, rows), (moved_ids, moved_values, _) = _positions(data), _positions(after)
    flipped = rows < len(after)
    kinds, kind = torch.cat([ids[flipped], moved_ids]).unique(return_inverse=True)
    signed = torch.cat([values[flipped], -moved_values])
    sums = values.new_zeros(len(kinds), data.width).index_add(0, kind, signed)
    token = sums.norm(dim=1).argmax()
    vector, carrier = sums[token] / len(after), ids == kinds[token]
    levels = values @ vector / vector.square().sum()
    predicted = head.task.predict(data.probabilities)
    in_class = (predicted == predicted[0]).view(len(data), -1).all(1)[rows]
    members = carrier & in_class & (levels > levels[carrier & flipped].mean() - _TOLERANCE)
    rest = carrier & ~members
    # Otherwise the token means this class anyway, as when the move only broke up a word's pieces.
    if not (0 < members.sum() <= 4 * rest.sum() and 2 * in_class[rest].sum() < rest.sum()):
        return None
    gate = fit_probes(values, members[:, None].to(values), values.mean(0))
    return replace(gate, vectors=vector[None] / gate.scale)


def _positions(data: Activations) -> tuple[Tensor, Tensor, Tensor]:
    """The token id, activation and row of each position that is not ignored."""
    assert data.tokens is not None
    index, mask = data.positions(rows := torch.arange(len(data)))
    mask &= data.scored_positions(rows).cpu()
    parts = data.tokens[index[mask], 0], data.values[index[mask]], mask.nonzero()[:, 0]
    ids, values, rows = (part.to(data.device) for part in parts)
    return ids, values, rows
