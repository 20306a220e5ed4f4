"""Fit concept methods and drop their unused concepts, on training rows alone."""

import time
from pkgutil import resolve_name
from typing import Any

import torch

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, Concepts
from causalconcept.concepts.staged import can_stack, fit_many
from causalconcept.concepts.storage import save_concepts
from causalconcept.measures.effects import drop_unused
from causalconcept.models.split import Head
from causalconcept.writing.files import atomic
from workflow.classifiers.loading import each_run, frozen_split, load_classifier, stored_activations
from workflow.experiments.runs import Run
from workflow.jobs.checkpointing import checkpoint_of
from workflow.jobs.job import running

# The runs that were fitted in a stack, each with its share of the stack's seconds.
stacked: dict[str, tuple[Concepts, float]] = {}


def method_of(run: Run) -> Any:
    return resolve_name(run.class_path)(**run.options)


def seconds_since(started: float, train: Activations) -> float:
    if train.device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - started


def fit_stack(run: Run, train: Activations, head: Head, budget: Budget) -> None:
    """Fit `run` together with all the job's runs that it can be stacked with."""
    alike = [
        other
        for other in map(Run.model_validate, job.settings["runs"])
        if (other.layer, other.n_concepts, other.budget) == (run.layer, run.n_concepts, run.budget)
        and can_stack(method_of(other), head, budget)
    ]
    fits, started = [(method_of(other), other.seed) for other in alike], time.perf_counter()
    found = fit_many(fits, train, head, run.n_concepts, budget)
    share = seconds_since(started, train) / len(alike)
    stacked.update((other.name, (own, share)) for other, own in zip(alike, found, strict=True))


def fit(run: Run) -> dict[str, Any]:
    model, limits, method = frozen_split(job, classifier, run.layer), run.budget, method_of(run)
    train = stored_activations(job, run, "train", model.hardware.device)
    steps = limits.steps or max(1, round(limits.epochs * len(train) / limits.batch_size))
    sizes = (limits.batch_size, limits.learning_rate, limits.warmup_steps)
    budget = Budget(steps, *sizes, checkpoint_of(job, run.name), limits.engine)
    if can_stack(method, model.head, budget):
        if run.name not in stacked:
            fit_stack(run, train, model.head, budget)
        concepts, seconds = stacked.pop(run.name)
        method.check(concepts, train, budget, run.seed)
    else:
        started = time.perf_counter()
        concepts = method.fit(train, model.head, run.n_concepts, budget, run.seed)
        seconds = seconds_since(started, train)
    # Saved first: if the decoder has collapsed, the directions can still be evaluated.
    save_concepts(concepts, draft / f"{run.name}.safetensors")
    dropped = drop_unused(concepts, model.head, train.first(limits.judge_rows)).dropped
    return {"seconds": round(seconds, 3), "steps": steps, "rows": len(train), "dropped": dropped}


with running() as job, atomic(job.output.fit) as draft:
    draft.mkdir()
    classifier = load_classifier(job)
    each_run(job, fit)
