"""Knockout: group the tokens that the model relies on, and select groups by trial ablation."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.ica_gates import ica_gates
from causalconcept.concepts.positions import Positions
from causalconcept.concepts.token_groups import candidate_gates
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import DenseHead, Head, Hidden

_TRIAL_EXAMPLES = 16
# Ranking by effect alone would favour rare words, and by effect × frequency whole classes.
_FREQUENCY_EXPONENT = 0.25
_TIE_BREAK = 1e-9
_STRENGTHS = (1, 1.5, 2.25)


@dataclass(frozen=True)
class Knockout(ConceptMethod):
    """Group the tokens that the model relies on, and keep the groups with most ablation effect.

    It is not in the paper. On text it trains nothing through ψ, and so ignores the budget. On an
    image's feature map, whose cells superpose several features, it uses `ica_gates` instead.

    Args:
        leaves: The number of token clusters from which the candidate groups are built.
        relied: A token is clustered if its importance is at least this fraction of the highest in
            its text.
        max_positions: The most positions to use.
    """

    concepts_class = Gates
    leaves: int = 32
    relied: float = 0.5
    max_positions: int = 20_000

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Gates:
        if isinstance(head, DenseHead) and train.lengths.min() > 1:
            return ica_gates(train, head, n_concepts, budget, seed, self.max_positions)
        positions = Positions.read(train, head, self.max_positions)
        predicted = head.task.predict(train.probabilities[positions.rows])
        leaves = max(self.leaves, 2 * n_concepts)
        gates = candidate_gates(positions, predicted, leaves, self.relied, seed)
        return _select_by_ablation(gates, positions, train, head, n_concepts)


@torch.no_grad()
def _select_by_ablation(
    gates: Gates, positions: Positions, train: Activations, head: Head, n_concepts: int
) -> Gates:
    """Mean-ablate each candidate's tokens in a few texts, and select by the change in output."""
    members = gates.encode(positions.values) > 0.5
    if not (firing := members.any(0)).any():
        raise MethodFailedError("no group of activations stands out from the rest")
    gates, members = gates.select(firing), members[:, firing]
    rows = positions.rows[positions.example_index.cpu()]
    texts = [rows[member].unique() for member in members.T.cpu()]
    trials = [train.select(rows[:_TRIAL_EXAMPLES]) for rows in texts]
    singles = [gates.select([index]) for index in range(len(texts))]
    mean_ablated = [_shifts(*given, head, None) for given in zip(singles, trials, strict=True)]
    # The mean shift is small for a group that mixes classes, however much it moves each text.
    values = [
        float(shifts.mean(0).abs().sum()) * (len(rows) / len(positions.rows)) ** _FREQUENCY_EXPONENT
        for shifts, rows in zip(mean_ablated, texts, strict=True)
    ]
    chosen, strengths = _select_diverse(torch.tensor(values), members, n_concepts), []
    # Subtracting the group's mean vector leaves part of each token, so try larger multiples too.
    for index in chosen:
        tried = (_shifts(singles[index], trials[index], head, strength) for strength in _STRENGTHS)
        errors = torch.stack([(shifts - mean_ablated[index]).abs().sum() for shifts in tried])
        strengths.append(_STRENGTHS[int(errors.argmin())])
    gates = gates.select(chosen)
    return replace(gates, vectors=gates.vectors * gates.vectors.new_tensor(strengths)[:, None])


def _shifts(gate: Gates, data: Activations, head: Head, strength: float | None) -> Tensor:
    """Return the change in probabilities when `strength` times one gate's vector is subtracted.

    With a `strength` of None, the gate's tokens are replaced by the mean activation instead.
    """

    def shifted(rows: Tensor, hidden: Hidden) -> Tensor:
        scores = gate.encode(hidden.values) * data.scored_positions(rows)[..., None]
        if strength is None:
            values = hidden.values.where(scores <= 0.5, gate.mean)
        else:
            values = hidden.values - strength * gate.scale * scores @ gate.vectors
        return head(hidden.with_values(values)) - data.probabilities[rows]

    return torch.cat([shifts for _, shifts in data.map("trial ablations", shifted)])


def _select_diverse(values: Tensor, members: Tensor, count: int) -> list[int]:
    """Select greedily by value × (1 − largest Jaccard overlap with a selected group)."""
    both = (members.T.float() @ members.float()).cpu()
    overlap = both / (both.diag()[:, None] + both.diag() - both)
    chosen: list[int] = []
    novelty = torch.ones(len(values))
    while len(chosen) < count and novelty.any():
        chosen.append(int(((values + _TIE_BREAK) * novelty).argmax()))
        novelty = novelty.minimum(1 - overlap[chosen[-1]])
    return chosen
