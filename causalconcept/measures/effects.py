"""The paper's metrics RAcc, ICE, ACE and ΔAcc (§4.2), and the pruning of unused concepts.

All are measured on the surrogate f(x) = ψ(g_θ(p_C(x))), and not on the real model. f₋ᵢ is the
surrogate with concept i zero-ablated. ICE and ACE estimate the size of the individual and average
treatment effects (Eq. 1), with that ablation as the treatment (Eq. 2).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Concepts, Pruned
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head, Hidden

UNUSED_BELOW = 1e-5
_SCREENING_ROWS = 8


@dataclass(frozen=True)
class Effects:
    """The effect of ablating each concept, kept per example so that it can be bootstrapped."""

    concepts: list[int]
    agreement: Tensor  # [examples]: the fraction of the model's predictions that f reproduces
    agreement_without: Tensor  # [concepts, examples]
    change: Tensor  # [concepts, examples]: |f(x) − f₋ᵢ(x)|, averaged over classes

    @property
    def racc(self) -> float:
        """Recovering accuracy (§4.2): how often the surrogate's prediction is the model's."""
        return float(self.agreement.mean())

    @property
    def ice(self) -> dict[int, float]:
        """Eq. 8, the individual causal effect: ICEᵢ = Σₓ |f(x) − f₋ᵢ(x)|.

        We take the mean over examples and classes in place of the sum, as the paper's tables do.
        """
        return dict(zip(self.concepts, self.change.mean(1).tolist(), strict=True))

    @property
    def ace(self) -> float:
        """Eq. 8, the average causal effect: ACE = Σᵢ ICEᵢ / |C|."""
        return float(self.change.mean())

    @property
    def delta_acc(self) -> float:
        """Eq. 9, the change in RAcc: ΔAcc = Σᵢ |Acc(C) − Acc(C ∖ {i})| / |C|."""
        return float((self.agreement - self.agreement_without).mean(1).abs().mean())


@torch.no_grad()
def surrogate_probabilities(
    concepts: Concepts,
    head: Head,
    data: Activations,
    removals: Sequence[list[int]],
    donors: Activations | None = None,
) -> tuple[Tensor, Tensor]:
    """Run the surrogate with all concepts, and under each of several ablations.

    Args:
        concepts: The fitted concepts.
        head: ψ.
        data: The activations.
        removals: For each ablation, the indices of the concepts to set to 0.
        donors: One other example for each in `data`, whose scores take the place of the 0.

    Returns:
        The probabilities `[examples, classes]` and `[ablations, examples, classes]`.

    Raises:
        MethodFailedError: If one is not finite.
    """
    whole = torch.empty_like(data.probabilities)
    without = whole.new_empty(len(removals), *whole.shape)

    def ablate_all(rows: Tensor, hidden: Hidden) -> Tensor:
        scores, mask = concepts.encode(hidden.values), hidden.mask
        others = (
            concepts.encode(_aligned(donors, rows, mask)) if donors else torch.zeros_like(scores)
        )
        outputs = head(Hidden(concepts.decode(scores), mask)).repeat(1 + len(removals), 1, 1)
        for index, removed in enumerate(removals, 1):
            ablated = scores.clone()
            ablated[..., removed] = others[..., removed]
            # Where no score changes, a rerun would only add rounding noise.
            changed = (ablated.ne(scores).any(-1) & mask).any(-1).cpu()
            if changed.any():
                outputs[index, changed] = head(
                    Hidden(concepts.decode(ablated[changed]), mask[changed])
                )
        return outputs

    for rows, outputs in data.map("ablating concepts", ablate_all):
        whole[rows], without[:, rows] = outputs[0], outputs[1:]
    if not (whole.isfinite().all() and without.isfinite().all()):
        raise MethodFailedError("it gave NaN")
    return whole, without


def _aligned(donors: Activations, rows: Tensor, mask: Tensor) -> Tensor:
    """Return the donors' activations, each repeated or cut to the length of the batch."""
    values = donors.batch(rows).values
    positions = (torch.arange(mask.shape[1]) % donors.lengths[rows, None]).to(values.device)
    return values.take_along_dim(positions[..., None], 1)


def measure_effects(
    concepts: Concepts, head: Head, data: Activations, donors: Activations | None = None
) -> Effects:
    """Ablate each explained concept in turn, for RAcc, ICE, ACE and ΔAcc.

    Args:
        concepts: The fitted concepts.
        head: ψ.
        data: The test activations.
        donors: For resample ablation, one other example for each in `data`. A concept's score is
            then replaced by the donor's, which the decoder has seen, and not by 0.

    Raises:
        MethodFailedError: If the surrogate's prediction is constant and the model's is not.
    """
    whole, without = _ablate_each(concepts, head, data, concepts.explained, donors)
    predicted, wanted = head.task.predict(whole), head.task.predict(data.probabilities)
    if (predicted == predicted[0]).all() and (wanted != wanted[0]).any():
        raise MethodFailedError("it collapsed to one prediction for every input")
    agreement = head.task.agreement(torch.cat([whole[None], without]), wanted).cpu()
    change = _treatment_effects(concepts, whole, without).cpu()
    return Effects(concepts.explained, agreement[0], agreement[1:], change)


def drop_unused(concepts: Concepts, head: Head, train: Activations) -> Pruned:
    """Prune the concepts whose ICE is below `UNUSED_BELOW` (§3.2, post-processing).

    Args:
        concepts: The fitted concepts.
        head: ψ.
        train: The training activations.

    Raises:
        MethodFailedError: If no concept is left.
    """
    unused = concepts.explained
    # ICE is a sum of non-negative terms, so a few rows often show that it is above the threshold.
    for part in (train.first(_SCREENING_ROWS), train):
        if unused:
            whole, without = _ablate_each(concepts, head, part, unused)
            lower_bounds = (
                _treatment_effects(concepts, whole, without).sum(1) / len(train)
            ).tolist()
            unused = [
                concept
                for concept, ice in zip(unused, lower_bounds, strict=True)
                if ice < UNUSED_BELOW
            ]
    if unused == concepts.explained:
        raise MethodFailedError("it collapsed: no concept has any effect")
    return Pruned(concepts, unused)


def _ablate_each(
    concepts: Concepts,
    head: Head,
    data: Activations,
    chosen: list[int],
    donors: Activations | None = None,
) -> tuple[Tensor, Tensor]:
    return surrogate_probabilities(concepts, head, data, [[concept] for concept in chosen], donors)


def _treatment_effects(concepts: Concepts, whole: Tensor, without: Tensor) -> Tensor:
    """Eq. 2 in absolute value: |ITE(x)ᵢ| = |f₋ᵢ(x) − f(x)|, averaged over classes."""
    return (concepts.reported(whole) - concepts.reported(without)).abs().double().mean(-1)
