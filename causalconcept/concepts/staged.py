"""The base class of methods that train a bottleneck in stages, with either engine."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import Bottleneck, Objective, TrainingStage
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.stacked import FitSpec, train_stacked
from causalconcept.concepts.trainer import Trainer
from causalconcept.models.split import DenseHead, Head, PooledHead

# The settings that only the causal loss reads.
_CAUSAL = ("causality", "masking", "mask_probability")


class StagedMethod(ConceptMethod):
    """A method defined by its initialization and training stages. `Budget.engine` runs them."""

    @abstractmethod
    def start(self, train: Activations, n_concepts: int, seed: int) -> Bottleneck:
        """Return the untrained concepts.

        Args:
            train: The training activations.
            n_concepts: The number of concepts.
            seed: Seeds the initialization.
        """

    @abstractmethod
    def stages(self, steps: int) -> list[TrainingStage]:
        """Return the training stages.

        Args:
            steps: The total number of steps to divide among them.
        """

    def check(self, concepts: Bottleneck, train: Activations, budget: Budget, seed: int) -> None:
        """Raise `MethodFailedError` if the trained concepts are degenerate.

        Args:
            concepts: The trained concepts.
            train: The training activations.
            budget: The fit's budget.
            seed: The fit's seed.
        """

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
    """Return whether the stacked engine is requested and can train this method.

    It needs inputs of a fixed length, and a method that overrides neither the loss nor `fit`.

    Args:
        method: Any concept method.
        head: ψ.
        budget: Names the engine.
    """
    return (
        budget.engine != "plain"
        and isinstance(head, PooledHead | DenseHead)
        and isinstance(method, StagedMethod)
        and type(method).fit is StagedMethod.fit
        and all(
            getattr(type(stage.objective), name) is getattr(Objective, name)
            for stage in method.stages(budget.steps)
            for name in ("loss", "regularizer", "ablations")
        )
    )


def fit_many(
    fits: Sequence[tuple[StagedMethod, int]],
    train: Activations,
    head: Head,
    n_concepts: int,
    budget: Budget,
) -> list[Bottleneck]:
    """Train several fits with the stacked engine. The caller must `check` each result.

    Args:
        fits: Pairs of a method for which `can_stack` holds, and a seed.
        train: The training activations.
        head: ψ.
        n_concepts: The number of concepts in every fit.
        budget: The budget of every fit.
    """
    specs = [
        FitSpec(
            (type(method), *(item for item in vars(method).items() if item[0] not in _CAUSAL)),
            seed,
            method.start(train, n_concepts, seed),
            _with_warm_up(method, budget),
        )
        for method, seed in fits
    ]
    return train_stacked(specs, train, head, budget)


def _with_warm_up(method: StagedMethod, budget: Budget) -> list[TrainingStage]:
    first, *_ = stages = method.stages(budget.steps)
    without_head = replace(first.objective, prediction=0, causality=0)
    return [TrainingStage("warm-up", without_head, budget.warmup_steps, first.frozen), *stages]
