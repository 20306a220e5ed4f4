"""ConceptSHAP (Yeh et al., 2020). Its Shapley values are in `measures.completeness`."""

from dataclasses import dataclass

from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import Bottleneck, Objective, TrainingStage, cosines_with
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.staged import StagedMethod
from causalconcept.errors import MethodFailedError


class CosineConcepts(Bottleneck):
    """Concepts whose score is the cosine similarity, set to 0 below the threshold."""

    def scores(self, cosines: Tensor) -> Tensor:
        return cosines * (cosines >= self.threshold)


@dataclass(frozen=True)
class ConceptShap(StagedMethod):
    """CausalConcept's bottleneck, trained with Eq. 3 and Eq. 4 only.

    Args:
        threshold: The cosine below which a score is 0.
        nearness: λ₁ of the regularizer.
        separation: λ₂ of the regularizer.
        hidden_units: The width of the decoder's hidden layer.
    """

    concepts_class = CosineConcepts
    threshold: float = 0.3
    nearness: float = Objective.nearness
    separation: float = Objective.separation
    hidden_units: int = HIDDEN_UNITS

    def start(self, train: Activations, n_concepts: int, seed: int) -> CosineConcepts:
        return CosineConcepts.random(train, n_concepts, self.hidden_units, self.threshold, seed)

    def stages(self, steps: int) -> list[TrainingStage]:
        objective = Objective(1, self.nearness, self.separation, autoencoding=0, causality=0)
        return [TrainingStage("ConceptSHAP", objective, steps)]

    def check(self, concepts: Bottleneck, train: Activations, budget: Budget, seed: int) -> None:
        if cosines_with(concepts.directions, budget.sample(train, seed)).lt(self.threshold).all():
            raise MethodFailedError(f"no activation reached its threshold of {self.threshold:g}")
