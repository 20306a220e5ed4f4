"""RAcc, ACE and ΔAcc (§4.2), and the dropping of unused concepts.

All of them are measured inside the surrogate ψ(decode(encode(x))), not on the real model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Concepts, Pruned, remove
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head, Hidden

UNUSED_BELOW = 1e-5
_GLANCE_ROWS = 8


@dataclass(frozen=True)
class Effects:
    racc: float
    ice: dict[int, float]  # Eq. 8 for each explained concept, as a mean over examples and classes
    accuracy_change: dict[int, float]  # Eq. 9

    @property
    def ace(self) -> float:
        return fmean(self.ice.values())

    @property
    def delta_acc(self) -> float:
        return fmean(self.accuracy_change.values())


@torch.no_grad()
def surrogate_probabilities(
    concepts: Concepts, head: Head, data: Activations, removals: Sequence[list[int]]
) -> tuple[Tensor, Tensor]:
    """With every concept `[examples, classes]`, and after each removal `[removals, ...]`."""
    whole = torch.empty_like(data.probabilities)
    without = whole.new_empty(len(removals), *whole.shape)
    for rows, (values, mask) in data.batches("removing concepts"):
        scores = concepts.encode(values)
        whole[rows] = head(Hidden(concepts.decode(scores), mask))
        without[:, rows] = whole[rows]
        for index, removed in enumerate(removals):
            # Where the concepts are absent nothing changes, and a rerun would only add rounding.
            present = (scores[..., removed].ne(0).any(-1) & mask).any(-1).cpu()
            if present.any():
                decoded = concepts.decode(remove(scores[present], removed))
                without[index, rows[present]] = head(Hidden(decoded, mask[present]))
    if not (whole.isfinite().all() and without.isfinite().all()):
        raise MethodFailedError("it gave NaN")
    return whole, without


def measure_effects(concepts: Concepts, head: Head, data: Activations) -> Effects:
    """Raises `MethodFailedError` where the surrogate ignores its input."""
    whole, without = _remove_each(concepts, head, data, concepts.explained)
    predicted, wanted = head.task.predict(whole), head.task.predict(data.probabilities)
    if (predicted == predicted[0]).all() and (wanted != wanted[0]).any():
        raise MethodFailedError("it collapsed to one prediction for every input")
    racc = head.task.accuracy(whole, wanted)
    return Effects(
        racc,
        {concept: _ice(whole, rest) for concept, rest in without.items()},
        {
            concept: abs(racc - head.task.accuracy(rest, wanted))
            for concept, rest in without.items()
        },
    )


def drop_unused(concepts: Concepts, head: Head, train: Activations) -> Pruned:
    """Remove the concepts whose effect on the training rows is next to nothing."""
    unused = concepts.explained
    # An effect is a sum of terms that are never negative, so a few rows can already clear it.
    for part in (train.first(_GLANCE_ROWS), train):
        if unused:
            whole, without = _remove_each(concepts, head, part, unused)
            share = len(part) / len(train)
            unused = [one for one in unused if share * _ice(whole, without[one]) < UNUSED_BELOW]
    if unused == concepts.explained:
        raise MethodFailedError("it collapsed: no concept has any effect")
    return Pruned(concepts, unused)


def _remove_each(
    concepts: Concepts, head: Head, data: Activations, chosen: list[int]
) -> tuple[Tensor, dict[int, Tensor]]:
    whole, without = surrogate_probabilities(concepts, head, data, [[one] for one in chosen])
    return whole, dict(zip(chosen, without, strict=True))


def _ice(whole: Tensor, without: Tensor) -> float:
    return float((whole - without).abs().double().mean())
