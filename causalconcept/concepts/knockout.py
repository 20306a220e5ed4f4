"""Knockout: find what the model relies on, and keep what a trial removal shows to matter.

docs/methods.md gives the steps and their reasons.
"""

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
# As for cues: effect alone would favour rare words, and effect times share whole classes.
_SHARE_POWER = 0.25
_TIE = 1e-9
_STRENGTHS = (1, 1.5, 2.25)


@dataclass(frozen=True)
class Knockout(ConceptMethod):
    """Group the tokens that the model relies on, and keep the groups whose removal does most.

    It is not in the paper. On tokens it trains nothing through ψ, and so ignores the budget. The
    cells of an image's feature map blend several things, so those are unmixed instead.

    Args:
        leaves: How many clusters of tokens to build the candidate groups from.
        relied: A token is grouped if its importance is this share of its text's highest.
        max_positions: The most positions to read.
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
        return _prove(gates, positions, train, head, n_concepts)


@torch.no_grad()
def _prove(
    gates: Gates, positions: Positions, train: Activations, head: Head, n_concepts: int
) -> Gates:
    """Blank each candidate's tokens in a few texts, and choose by what that does to the output."""
    members = gates.encode(positions.values) > 0.5
    if not (firing := members.any(0)).any():
        raise MethodFailedError("no group of activations stands out from the rest")
    gates, members = gates.select(firing), members[:, firing]
    rows = positions.rows[positions.owners.cpu()]
    texts = [rows[own].unique() for own in members.T.cpu()]
    trials = [train.select(rows[:_TRIAL_EXAMPLES]) for rows in texts]
    alone = [gates.select([place]) for place in range(len(texts))]
    blanked = [_shifts(*given, head, None) for given in zip(alone, trials, strict=True)]
    # The mean shift is small for a group that mixes classes, however much it moves each text.
    values = [
        float(shifts.mean(0).abs().sum()) * (len(rows) / len(positions.rows)) ** _SHARE_POWER
        for shifts, rows in zip(blanked, texts, strict=True)
    ]
    chosen, strengths = _choose(torch.tensor(values), members, n_concepts), []
    # Tokens keep some of their meaning when only their mean is taken away, so more may be needed.
    for place in chosen:
        tried = (_shifts(alone[place], trials[place], head, strength) for strength in _STRENGTHS)
        errors = torch.stack([(shifts - blanked[place]).abs().sum() for shifts in tried])
        strengths.append(_STRENGTHS[int(errors.argmin())])
    gates = gates.select(chosen)
    return replace(gates, vectors=gates.vectors * gates.vectors.new_tensor(strengths)[:, None])


def _shifts(gate: Gates, data: Activations, head: Head, strength: float | None) -> Tensor:
    """The change of output when one gate's vector is subtracted, or for None its tokens blanked."""

    def shifted(rows: Tensor, hidden: Hidden) -> Tensor:
        scores = gate.encode(hidden.values) * data.scored_positions(rows)[..., None]
        if strength is None:
            values = hidden.values.where(scores <= 0.5, gate.mean)
        else:
            values = hidden.values - strength * gate.scale * scores @ gate.vectors
        return head(hidden.with_values(values)) - data.probabilities[rows]

    return torch.cat([shifts for _, shifts in data.map("trying removals", shifted)])


def _choose(values: Tensor, members: Tensor, count: int) -> list[int]:
    """Take the best in turn. Each loses the share of its value that it overlaps with one taken."""
    both = (members.T.float() @ members.float()).cpu()
    overlap = both / (both.diag()[:, None] + both.diag() - both)
    chosen: list[int] = []
    novelty = torch.ones(len(values))
    while len(chosen) < count and novelty.any():
        chosen.append(int(((values + _TIE) * novelty).argmax()))
        novelty = novelty.minimum(1 - overlap[chosen[-1]])
    return chosen
