"""A reference implementation of CausalConcept, for pooled activations and a single label.

It is the baseline for the speed of a fit. The tests check losses and gradients against it.
"""

from itertools import chain, islice, repeat

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.utils.data import DataLoader, TensorDataset

from causalconcept.concepts.contract import Budget

NEARNESS, SEPARATION, MASK_PROBABILITY = 0.1, 0.5, 0.2


class PlainConcepts(nn.Module):
    def __init__(self, values: Tensor, n_concepts: int, hidden_units: int) -> None:
        super().__init__()
        width = values.shape[1]
        self.vectors = nn.Parameter(torch.rand(n_concepts, width) - 0.5)
        self.decoder = nn.Sequential(
            nn.Linear(n_concepts, hidden_units), nn.ReLU(), nn.Linear(hidden_units, width)
        )
        self.mean, self.scale = values.mean(0), values.var(0, correction=0).mean().sqrt()

    def decode(self, scores: Tensor) -> Tensor:
        return self.decoder(scores) * self.scale + self.mean

    def loss(
        self,
        values: Tensor,
        target: Tensor,
        head: nn.Module,
        causality: float,
        rng: torch.Generator,
    ) -> Tensor:
        """Eq. 7."""
        count, unit = len(self.vectors), normalize(self.vectors)
        cosines = normalize(values) @ unit.T
        shares = cosines.softmax(1)
        scores = shares * (shares >= 1 / count)
        decoded = self.decode(scores)
        surrogate = head(decoded).softmax(1)
        reconstruction = -(target * surrogate.log()).sum(1).mean()
        nearness = cosines.topk(len(values) // 4, dim=0).values.mean()
        overlap = (unit @ unit.T)[~torch.eye(count, dtype=torch.bool)].mean()
        autoencoding = (decoded - values).square().mean()
        total = reconstruction - NEARNESS * nearness + SEPARATION * overlap + autoencoding
        if not causality:
            return total
        # Only the chosen removals are decoded, all in one batch.
        chosen = torch.rand(len(values), count - 1, generator=rng) < MASK_PROBABILITY
        rows, removed = chosen.nonzero().T
        without = head(self.decode(scores[rows] * (1 - torch.eye(count)[removed]))).softmax(1)
        return total - causality * (without - surrogate[rows]).abs().mean()


def plain_fit(
    values: Tensor,
    targets: Tensor,
    head: nn.Module,
    n_concepts: int,
    hidden_units: int,
    budget: Budget,
    causality: float = 1,
) -> PlainConcepts:
    concepts, rng = PlainConcepts(values, n_concepts, hidden_units), torch.Generator()
    loader = DataLoader(
        TensorDataset(values, targets), budget.batch_size, shuffle=True, drop_last=True
    )
    optimiser = torch.optim.Adam(concepts.parameters(), budget.learning_rate)
    for step, (batch, target) in enumerate(
        islice(chain.from_iterable(repeat(loader)), budget.steps)
    ):
        causal = step >= budget.steps // 2
        concepts.decoder.requires_grad_(not causal)
        optimiser.zero_grad()
        concepts.loss(batch, target, head, causal * causality, rng).backward()
        optimiser.step()
    return concepts
