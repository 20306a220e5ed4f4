"""The ceiling: a concept for each causal factor, trained on the truth of the fit's rows."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import SAMPLE
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.gates import Gates, imitate
from causalconcept.concepts.mlp import mean_and_scale
from causalconcept.models.split import Head
from workflow.leaderboard.truth import Truth

_PROBE_STEPS, _PROBE_BATCH, _PROBE_RATE = 200, 128, 0.02


@dataclass(frozen=True)
class Oracle(ConceptMethod):
    """It learns where each factor is from its labels, and then how to remove it from p*."""

    concepts_class = Gates
    truth: Truth
    weight_decay: float = 1e-3

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Gates:
        mean, scale = mean_and_scale(train.sample(SAMPLE, seed))
        values, mask = train.batch(torch.arange(len(train)))
        values = (values - mean) / scale
        weights, biases = self._probes(values, mask, seed)
        scores = (values[mask] @ weights.T + biases).sigmoid()
        vectors = scores.T @ values[mask] / scores.square().sum(0)[:, None].clamp(min=1e-12)
        gates = Gates(mean, scale, weights, biases, vectors)
        return imitate(gates, self.truth.shifts, self.truth.known, train, head, budget, seed)

    def _probes(self, values: Tensor, mask: Tensor, seed: int) -> tuple[Tensor, Tensor]:
        """An input has a factor if any position has, so a probe is trained on its highest."""
        present = self.truth.present.T.to(values)
        contrast = normalize(present, p=1, dim=0) - normalize(1 - present, p=1, dim=0)
        weights = 0.3 * normalize(contrast.T @ (values * mask[..., None]).sum(1))
        biases = weights.new_full((len(weights),), -3)
        optimiser = torch.optim.Adam(
            [weights.requires_grad_(), biases.requires_grad_()], _PROBE_RATE
        )
        generator = torch.Generator().manual_seed(seed)
        for rows in torch.randint(len(values), (_PROBE_STEPS, _PROBE_BATCH), generator=generator):
            logits = (values[rows] @ weights.T + biases).masked_fill(~mask[rows, :, None], -1e4)
            errors = binary_cross_entropy_with_logits(
                logits.amax(1), present[rows], reduction="none"
            )
            optimiser.zero_grad()
            (errors.mean(0).sum() + self.weight_decay * weights.square().sum()).backward()
            optimiser.step()
        return weights.detach(), biases.detach()
