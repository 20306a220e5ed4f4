"""The random controls: CausalConcept's scores and decoder, on frozen random directions."""

from dataclasses import dataclass, replace

import torch

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import SAMPLE_POSITIONS, Objective, TrainingStage
from causalconcept.concepts.causal import CausalConcepts
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.staged import StagedMethod
from causalconcept.measures.erasure import random_mixtures


@dataclass(frozen=True)
class RandomDirections(StagedMethod):
    """Train only the decoder, on random concept vectors.

    Args:
        match_variance: Use random mixtures of the activations, which are a stronger control than
            uniform directions.
        relative_autoencoding: Divide Eq. 5 by the activations' variance.
        hidden_units: The width of the decoder's hidden layer.
        causality: λ_c in the second half of the steps. Here the causal loss trains the decoder,
            which CausalConcept has frozen by then.
    """

    concepts_class = CausalConcepts
    match_variance: bool = False
    relative_autoencoding: bool = False
    hidden_units: int = HIDDEN_UNITS
    causality: float = 0

    def start(self, train: Activations, n_concepts: int, seed: int) -> CausalConcepts:
        concepts = CausalConcepts.random(train, n_concepts, self.hidden_units, 1 / n_concepts, seed)
        if not self.match_variance:
            return concepts
        generator = torch.Generator().manual_seed(seed)
        mixtures = random_mixtures(train.sample(SAMPLE_POSITIONS, seed), n_concepts, generator)
        return replace(concepts, vectors=mixtures)

    def stages(self, steps: int) -> list[TrainingStage]:
        # The regularizer acts on the vectors alone, which are frozen.
        first = Objective(
            nearness=0, separation=0, causality=0, relative_autoencoding=self.relative_autoencoding
        )
        second = replace(first, causality=self.causality)
        return [
            TrainingStage("stage 1", first, steps // 2, frozen="vectors"),
            TrainingStage("stage 2", second, steps - steps // 2, frozen="vectors"),
        ]
