"""Methods that train a bottleneck in stages, described so that either engine can run them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import Bottleneck, Objective, TrainingStage
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.stacked import Recipe, train_stacked
from causalconcept.concepts.trainer import Trainer
from causalconcept.models.split import DenseHead, Head, PooledHead

# The settings that only the causal loss reads.
_CAUSAL = ("causality", "masking", "mask_probability")


class StagedMethod(ConceptMethod):
    """A subclass gives the start and the stages. `Budget.engine` decides what takes the steps."""

    @abstractmethod
    def start(self, train: Activations, n_concepts: int, seed: int) -> Bottleneck:
        """Give the untrained concepts."""

    @abstractmethod
    def stages(self, steps: int) -> list[TrainingStage]:
        """Share out the steps."""

    def check(self, concepts: Bottleneck, train: Activations, budget: Budget, seed: int) -> None:
        """Raise `MethodFailedError` if the trained concepts are of no use."""

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Bottleneck:
        if can_stack(self, head, budget):
            (concepts,) = fit_many([(self, seed)], train, head, n_concepts, budget)
        else:
            concepts = self.start(train, n_concepts, seed)
            trainer = Trainer(concepts, train, head, budget, seed)
            for stage in _with_warm_up(self, budget):
                trainer.freeze(stage.frozen_in(concepts))
                trainer.run(stage.label, stage.objective, stage.steps)
        self.check(concepts, train, budget, seed)
        return concepts


def can_stack(method: ConceptMethod, head: Head, budget: Budget) -> bool:
    """Stacking needs inputs of one size, and a method that has not replaced the loss or the fit."""
    return (
        budget.engine != "plain"
        and isinstance(head, PooledHead | DenseHead)
        and isinstance(method, StagedMethod)
        and type(method).fit is StagedMethod.fit
        and all(
            getattr(type(stage.objective), name) is getattr(Objective, name)
            for stage in method.stages(budget.steps)
            for name in ("loss", "regularizer", "removals")
        )
    )


def fit_many(
    fits: Sequence[tuple[StagedMethod, int]],
    train: Activations,
    head: Head,
    n_concepts: int,
    budget: Budget,
) -> list[Bottleneck]:
    """Fit each method with its seed, stacked. The caller is to `check` each result."""
    recipes = [
        Recipe(
            (type(method), *(item for item in vars(method).items() if item[0] not in _CAUSAL)),
            seed,
            method.start(train, n_concepts, seed),
            _with_warm_up(method, budget),
        )
        for method, seed in fits
    ]
    return train_stacked(recipes, train, head, budget)


def _with_warm_up(method: StagedMethod, budget: Budget) -> list[TrainingStage]:
    first, *_ = stages = method.stages(budget.steps)
    without_head = replace(first.objective, prediction=0, causality=0)
    return [TrainingStage("warm-up", without_head, budget.warmup_steps, first.frozen), *stages]
