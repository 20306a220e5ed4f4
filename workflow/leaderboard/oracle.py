"""The ceiling: a concept for each causal factor, trained on the truth of the fit's rows."""

from dataclasses import dataclass

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.distillation import distill, gates_from_labels
from causalconcept.concepts.gates import Gates
from causalconcept.models.split import Head
from workflow.leaderboard.reference import Reference


@dataclass(frozen=True)
class Oracle(Reference):
    """It learns where each factor is from its labels, and then how to remove it from p*."""

    concepts_class = Gates
    weight_decay: float = 1e-3

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Gates:
        truth = self.task.fit_truth
        gates = gates_from_labels(truth.present, train, seed, self.weight_decay)
        return distill(gates, truth.shifts, truth.known, train, head, budget, seed)
