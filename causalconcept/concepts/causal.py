"""CausalConcept (§3.2 and Appendix C of the paper)."""

from dataclasses import dataclass, replace
from typing import get_args

from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import Bottleneck, Objective
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.losses import Masking
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.trainer import Trainer
from causalconcept.errors import InputError
from causalconcept.models.split import Head


class CausalConcepts(Bottleneck):
    """Scores are the softmax of the cosines, and 0 below the threshold (§3.2)."""

    def scores(self, cosines: Tensor) -> Tensor:
        shares = cosines.softmax(-1)
        return shares * (shares >= self.threshold)

    @property
    def explained(self) -> list[int]:
        """All but the last, the context concept, which only feeds the decoder."""
        return list(range(len(self.vectors) - 1))


@dataclass(frozen=True)
class CausalConcept(Objective, ConceptMethod):
    """The paper's method: concept vectors and a decoder, trained on Eq. 7.

    The first half of the steps learns to reconstruct. Then the decoder is frozen, and the causal
    loss is added.

    Args:
        prediction: The weight of the reconstruction loss (Eq. 3).
        nearness: λ₁ of the regularizer (Eq. 4).
        separation: λ₂ of the regularizer.
        autoencoding: λₑ, the weight of the auto-encoding loss (Eq. 5).
        causality: λ_c, the weight of the causal loss (Eq. 6).
        masking: Which concepts Eq. 6 removes: "random", "max" or "all".
        mask_probability: Each concept's chance of removal under random masking.
        relative_autoencoding: Divide Eq. 5 by the activations' variance. Not in the paper.
        hidden_units: The width of the decoder's hidden layer.
    """

    concepts_class = CausalConcepts
    hidden_units: int = HIDDEN_UNITS

    def __post_init__(self) -> None:
        if self.masking not in get_args(Masking):
            raise InputError(f"There is no masking '{self.masking}'; choose random, max or all.")

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> CausalConcepts:
        if n_concepts < 2:
            raise InputError("CausalConcept keeps one concept for context, so ask for 2 or more.")
        concepts = CausalConcepts.random(train, n_concepts, self.hidden_units, 1 / n_concepts, seed)
        trainer = Trainer(concepts, train, head, budget, seed)
        first = budget.steps // 2
        trainer.warm_up(self)
        trainer.run("stage 1", replace(self, causality=0), first)
        trainer.freeze(concepts.decoder.parameters)
        trainer.run("stage 2", self, budget.steps - first)
        return concepts
