"""The ceiling: a concept for each causal factor, trained on the truth of the fit's rows."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.distillation import distill, gates_from_labels
from causalconcept.concepts.gates import Gates, fit_probes
from causalconcept.models.split import Head
from workflow.leaderboard.reference import Reference

_SHRINKAGE, _ROUNDS = 0.01, 4


@dataclass(frozen=True)
class Oracle(Reference):
    """It learns where each factor is from its labels, and then how to remove it from p*.

    Args:
        weight_decay: The L2 penalty on the max-pooled probes.
        localized: Instead, fit each probe to one position of each input that has its factor.
    """

    concepts_class = Gates
    weight_decay: float = 1e-3
    localized: bool = False

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Gates:
        truth = self.task.fit_truth
        if self.localized:
            gates = _localized_gates(truth.present, train)
        else:
            gates = gates_from_labels(truth.present, train, seed, self.weight_decay)
        return distill(gates, truth.shifts, truth.known, train, head, budget, seed)


def _localized_gates(present: Tensor, train: Activations) -> Gates:
    """Alternate between a linear discriminant and the position that it scores highest.

    Whitening finds a factor of low variance, such as word order, which max-pooling can miss.
    """
    (values, mask), mean = train.batch(torch.arange(len(train))), train.mean()
    centred, has = (values - mean) * mask[..., None], present.to(values)
    covariance = centred[mask].T.cov()
    covariance.diagonal().add_(_SHRINKAGE * covariance.diagonal().mean())
    contrast = (normalize(has, p=1) - normalize(1 - has, p=1)) @ centred.sum(1)
    rows = torch.arange(len(train), device=values.device)[:, None]
    for _ in range(_ROUNDS):
        scores = centred @ torch.linalg.solve(covariance, contrast.T)
        top = scores.masked_fill(~mask[..., None], -torch.inf).argmax(1)
        contrast = torch.einsum("fr,rfw->fw", normalize(has, p=1), centred[rows, top])
    members = torch.zeros_like(scores).scatter(1, top[:, None], has.T[:, None])
    return fit_probes(values[mask], members[mask], mean)
