"""ConceptSHAP (Yeh et al., 2020). Its Shapley values are in `measures.completeness`."""

from dataclasses import dataclass

from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import Bottleneck, Objective, cosines_with
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.trainer import Trainer
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head


class CosineConcepts(Bottleneck):
    def scores(self, cosines: Tensor) -> Tensor:
        return cosines * (cosines >= self.threshold)


@dataclass(frozen=True)
class ConceptShap(ConceptMethod):
    """CausalConcept's bottleneck, with the reconstruction and regularizer losses alone."""

    concepts_class = CosineConcepts
    threshold: float = 0.3
    nearness: float = Objective.nearness
    separation: float = Objective.separation
    hidden_units: int = HIDDEN_UNITS

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> CosineConcepts:
        concepts = CosineConcepts.random(train, n_concepts, self.hidden_units, self.threshold, seed)
        objective = Objective(1, self.nearness, self.separation, autoencoding=0, causality=0)
        trainer = Trainer(concepts, train, head, budget, seed)
        trainer.warm_up(objective)
        trainer.run("ConceptSHAP", objective, budget.steps)
        if cosines_with(concepts.directions, budget.sample(train, seed)).lt(self.threshold).all():
            raise MethodFailedError(f"no activation reached its threshold of {self.threshold}")
        return concepts
