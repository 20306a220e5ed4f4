"""The ceiling: a concept for each causal factor, trained on the truth of the fit's rows."""

from dataclasses import dataclass

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.distillation import distill, gates_from_labels
from causalconcept.concepts.gates import Gates
from causalconcept.models.split import Head
from workflow.tasks.truth import Truth


@dataclass(frozen=True)
class Oracle(ConceptMethod):
    """It learns where each factor is from its labels, and then how to remove it from p*."""

    concepts_class = Gates
    truth: Truth
    weight_decay: float = 1e-3

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Gates:
        gates = gates_from_labels(self.truth.present, train, seed, self.weight_decay)
        return distill(gates, self.truth.shifts, self.truth.known, train, head, budget, seed)
