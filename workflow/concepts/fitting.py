"""The job `fit`: fit concept methods and drop their unused concepts, on training rows alone."""

import time
from collections.abc import Sequence
from typing import Any

import torch

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, Concepts
from causalconcept.concepts.stacked_seeds import SeedStackingMethod
from causalconcept.concepts.staged import can_stack, fit_many
from causalconcept.concepts.storage import save_concepts
from causalconcept.measures.effects import drop_unused
from causalconcept.models.split import Head
from causalconcept.writing.files import atomic
from workflow import import_name
from workflow.classifiers.loading import each_run, frozen_split, load_classifier, stored_activations
from workflow.concepts.runs import Run
from workflow.jobs.checkpointing import checkpoint_of
from workflow.jobs.job import Job


def fit_runs(job: Job) -> None:
    classifier, stack = load_classifier(job), _StackedFits(job)

    def fit(run: Run) -> dict[str, Any]:
        model, method = frozen_split(job, classifier, run.layer), method_of(run)
        train = stored_activations(job, run, "train", model.hardware.device)
        limits, steps = run.budget, run.budget.total_steps(len(train))
        sizes = (limits.batch_size, limits.learning_rate, limits.warmup_steps)
        budget = Budget(steps, *sizes, checkpoint_of(job, run.name), limits.engine)
        if can_stack(method, model.head, budget):
            concepts, seconds = stack.fit(run, train, model.head, budget)
            method.check(concepts, train, budget, run.seed)
        elif isinstance(method, SeedStackingMethod) and budget.engine == "stacked":
            concepts, seconds = stack.fit(run, train, model.head, budget)
        else:
            started = time.perf_counter()
            concepts = method.fit(train, model.head, run.n_concepts, budget, run.seed)
            seconds = _seconds_since(started, train)
        # Saved first: if the decoder has collapsed, the directions can still be evaluated.
        save_concepts(concepts, draft / f"{run.name}.safetensors")
        gone = drop_unused(concepts, model.head, train.first(limits.judge_rows)).dropped
        return {"seconds": round(seconds, 3), "steps": steps, "rows": len(train), "dropped": gone}

    with atomic(job.output.fit) as draft:
        draft.mkdir()
        each_run(job, fit)


def method_of(run: Run) -> Any:
    return import_name(run.class_path)(**run.options)


class _StackedFits:
    """Fits a run together with all the job's runs that it can be stacked with."""

    def __init__(self, job: Job) -> None:
        self._runs = list(map(Run.model_validate, job.settings["runs"]))
        self._fitted: dict[str, tuple[Concepts, float]] = {}

    def fit(self, run: Run, train: Activations, head: Head, budget: Budget) -> tuple[Any, float]:
        """Return the run's concepts, and its share of the stack's seconds."""
        if run.name not in self._fitted:
            method, started = method_of(run), time.perf_counter()
            found: Sequence[Concepts]
            if isinstance(method, SeedStackingMethod):
                alike = [other for other in self._runs if other.seeds_name == run.seeds_name]
                seeds = [other.seed for other in alike]
                found = method.fit_seeds(train, run.n_concepts, budget, seeds)
            else:
                alike = [
                    other
                    for other in self._runs
                    if (other.n_concepts, other.budget) == (run.n_concepts, run.budget)
                    and can_stack(method_of(other), head, budget)
                ]
                fits = [(method_of(other), other.seed) for other in alike]
                found = fit_many(fits, train, head, run.n_concepts, budget)
            share = _seconds_since(started, train) / len(alike)
            for other, concepts in zip(alike, found, strict=True):
                self._fitted[other.name] = concepts, share
        return self._fitted.pop(run.name)


def _seconds_since(started: float, train: Activations) -> float:
    if train.device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - started
