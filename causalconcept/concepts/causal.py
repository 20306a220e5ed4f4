"""CausalConcept (§3.2 and Appendix C of the paper)."""

from dataclasses import dataclass, replace
from typing import get_args

from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import Bottleneck, Objective, TrainingStage
from causalconcept.concepts.losses import Masking
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.staged import StagedMethod
from causalconcept.errors import InputError


class CausalConcepts(Bottleneck):
    """Concept scores p_C (§3.2): the softmax of the cosines, set to 0 below the threshold β."""

    def scores(self, cosines: Tensor) -> Tensor:
        probabilities = cosines.softmax(-1)
        return probabilities * (probabilities >= self.threshold)

    @property
    def explained(self) -> list[int]:
        """All but the last, the context concept, which only feeds the decoder."""
        return list(range(len(self.vectors) - 1))


@dataclass(frozen=True)
class CausalConcept(Objective, StagedMethod):
    """The paper's method: concept vectors and a decoder, trained on Eq. 7.

    The first half of the steps learns to reconstruct. Then the decoder is frozen, and the causal
    loss is added.

    Args:
        prediction: The weight of the reconstruction loss (Eq. 3).
        nearness: λ₁ of the regularizer (Eq. 4).
        separation: λ₂ of the regularizer.
        autoencoding: λₑ, the weight of the auto-encoding loss (Eq. 5).
        causality: λ_c, the weight of the causal loss (Eq. 6).
        masking: Which concepts Eq. 6 ablates: "random", "max" or "all".
        mask_probability: The probability that random masking ablates a concept.
        relative_autoencoding: Divide Eq. 5 by the activations' variance. Not in the paper.
        hidden_units: The width of the decoder's hidden layer.
    """

    concepts_class = CausalConcepts
    hidden_units: int = HIDDEN_UNITS

    def __post_init__(self) -> None:
        if self.masking not in get_args(Masking):
            raise InputError(f"There is no masking '{self.masking}'; choose random, max or all.")

    def start(self, train: Activations, n_concepts: int, seed: int) -> CausalConcepts:
        """Initialize the concept vectors and the decoder.

        Args:
            train: The training activations.
            n_concepts: The number of concepts, including the context concept.
            seed: Seeds the initialization.
        """
        if n_concepts < 2:
            raise InputError("CausalConcept keeps one concept for context, so ask for 2 or more.")
        return CausalConcepts.random(train, n_concepts, self.hidden_units, 1 / n_concepts, seed)

    def stages(self, steps: int) -> list[TrainingStage]:
        """Split training into two equal stages, without and with the causal loss.

        Args:
            steps: The total number of steps.
        """
        return [
            TrainingStage("stage 1", replace(self, causality=0), steps // 2),
            TrainingStage("stage 2", self, steps - steps // 2, frozen="decoder"),
        ]
