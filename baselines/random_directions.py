"""The controls: CausalConcept's scores and decoder, on directions that are never trained."""

from dataclasses import dataclass, replace

import torch

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import SAMPLE, Objective
from causalconcept.concepts.causal import CausalConcepts
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.trainer import Trainer
from causalconcept.measures.erasure import random_mixtures
from causalconcept.models.split import Head


@dataclass(frozen=True)
class RandomDirections(ConceptMethod):
    concepts_class = CausalConcepts
    # Random mixtures of the activations in place of uniform directions, which are harder to beat.
    match_variance: bool = False
    relative_autoencoding: bool = False
    hidden_units: int = HIDDEN_UNITS

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> CausalConcepts:
        concepts = CausalConcepts.random(train, n_concepts, self.hidden_units, 1 / n_concepts, seed)
        if self.match_variance:
            generator = torch.Generator().manual_seed(seed)
            mixtures = random_mixtures(train.sample(SAMPLE, seed), n_concepts, generator)
            concepts = replace(concepts, vectors=mixtures)
        # The regularizer acts on the vectors alone, which are frozen.
        objective = Objective(
            nearness=0, separation=0, causality=0, relative_autoencoding=self.relative_autoencoding
        )
        trainer = Trainer(concepts, train, head, budget, seed)
        trainer.freeze([concepts.vectors])
        trainer.warm_up(objective)
        trainer.run("decoder", objective, budget.steps)
        return concepts
