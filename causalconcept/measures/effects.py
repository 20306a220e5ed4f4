"""RAcc, ACE and ΔAcc (§4.2), and the dropping of unused concepts.

All of them are measured inside the surrogate ψ(decode(encode(x))), not on the real model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Concepts, Pruned, zero_ablate
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head, Hidden

UNUSED_BELOW = 1e-5
_GLANCE_ROWS = 8


@dataclass(frozen=True)
class Effects:
    """What removing each concept does to each example, so that examples can be resampled."""

    concepts: list[int]
    agreement: Tensor  # [examples]: the share of the model's predictions that the surrogate gives
    agreement_without: Tensor  # [concepts, examples]
    change: Tensor  # [concepts, examples]: Eq. 8, as a mean over classes

    @property
    def racc(self) -> float:
        """RAcc (§4.2, unnumbered): how often the surrogate gives the model's prediction."""
        return float(self.agreement.mean())

    @property
    def ice(self) -> dict[int, float]:
        """ICE (Eq. 8) of each concept, as a mean over examples and classes."""
        return dict(zip(self.concepts, self.change.mean(1).tolist(), strict=True))

    @property
    def ace(self) -> float:
        """ACE (Eq. 8): the mean of ICE over concepts."""
        return float(self.change.mean())

    @property
    def delta_acc(self) -> float:
        """ΔAcc (Eq. 9): the change in RAcc when a concept is removed, as a mean over concepts."""
        return float((self.agreement - self.agreement_without).mean(1).abs().mean())


@torch.no_grad()
def surrogate_probabilities(
    concepts: Concepts, head: Head, data: Activations, removals: Sequence[list[int]]
) -> tuple[Tensor, Tensor]:
    """Run the surrogate with every concept `[examples, classes]`, and after each removal."""
    whole = torch.empty_like(data.probabilities)
    without = whole.new_empty(len(removals), *whole.shape)

    def remove_all(_: Tensor, hidden: Hidden) -> Tensor:
        scores, mask = concepts.encode(hidden.values), hidden.mask
        outputs = head(Hidden(concepts.decode(scores), mask)).repeat(1 + len(removals), 1, 1)
        for index, removed in enumerate(removals, 1):
            # Where the concepts are absent nothing changes, and a rerun would only add rounding.
            present = (scores[..., removed].ne(0).any(-1) & mask).any(-1).cpu()
            if present.any():
                decoded = concepts.decode(zero_ablate(scores[present], removed))
                outputs[index, present] = head(Hidden(decoded, mask[present]))
        return outputs

    for rows, outputs in data.map("removing concepts", remove_all):
        whole[rows], without[:, rows] = outputs[0], outputs[1:]
    if not (whole.isfinite().all() and without.isfinite().all()):
        raise MethodFailedError("it gave NaN")
    return whole, without


def measure_effects(concepts: Concepts, head: Head, data: Activations) -> Effects:
    """Remove each concept in turn (Eq. 8 and 9). A constant surrogate is a `MethodFailedError`."""
    whole, without = _remove_each(concepts, head, data, concepts.explained)
    predicted, wanted = head.task.predict(whole), head.task.predict(data.probabilities)
    if (predicted == predicted[0]).all() and (wanted != wanted[0]).any():
        raise MethodFailedError("it collapsed to one prediction for every input")
    agreement = head.task.agreement(torch.cat([whole[None], without]), wanted).cpu()
    change = _change(concepts, whole, without).cpu()
    return Effects(concepts.explained, agreement[0], agreement[1:], change)


def drop_unused(concepts: Concepts, head: Head, train: Activations) -> Pruned:
    """Remove the concepts with next to no effect on the training rows (§3.2, post-processing)."""
    unused = concepts.explained
    # An effect is a sum of terms that are never negative, so a few rows can already clear it.
    for part in (train.first(_GLANCE_ROWS), train):
        if unused:
            whole, without = _remove_each(concepts, head, part, unused)
            least = (_change(concepts, whole, without).sum(1) / len(train)).tolist()
            unused = [
                concept for concept, ice in zip(unused, least, strict=True) if ice < UNUSED_BELOW
            ]
    if unused == concepts.explained:
        raise MethodFailedError("it collapsed: no concept has any effect")
    return Pruned(concepts, unused)


def _remove_each(
    concepts: Concepts, head: Head, data: Activations, chosen: list[int]
) -> tuple[Tensor, Tensor]:
    return surrogate_probabilities(concepts, head, data, [[concept] for concept in chosen])


def _change(concepts: Concepts, whole: Tensor, without: Tensor) -> Tensor:
    return (concepts.reported(whole) - concepts.reported(without)).abs().double().mean(-1)
