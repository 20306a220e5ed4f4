"""Fit concept methods and drop their unused concepts, on training rows alone."""

import time
from pkgutil import resolve_name
from typing import Any

import torch

from causalconcept.concepts.contract import Budget
from causalconcept.concepts.storage import save_concepts
from causalconcept.measures.effects import drop_unused
from causalconcept.writing.files import atomic
from workflow.classifiers.loading import each_run, frozen_split, load_classifier, stored_activations
from workflow.experiments.runs import Run
from workflow.jobs.checkpointing import checkpoint_of
from workflow.jobs.job import running


def fit(run: Run) -> dict[str, Any]:
    model, limits = frozen_split(job, classifier, run.layer), run.budget
    train = stored_activations(job, run, "train", model.hardware.device)
    steps = limits.steps or max(1, round(limits.epochs * len(train) / limits.batch_size))
    sizes = (limits.batch_size, limits.learning_rate, limits.warmup_steps)
    budget = Budget(steps, *sizes, checkpoint_of(job, run.name))
    method = resolve_name(run.class_path)(**run.options)
    started = time.perf_counter()
    concepts = method.fit(train, model.head, run.n_concepts, budget, run.seed)
    if train.device.type == "cuda":
        torch.cuda.synchronize()
    seconds = time.perf_counter() - started
    # Saved first: if the decoder has collapsed, the directions can still be evaluated.
    save_concepts(concepts, draft / f"{run.name}.safetensors")
    dropped = drop_unused(concepts, model.head, train.first(limits.judge_rows)).dropped
    return {"seconds": round(seconds, 3), "steps": steps, "rows": len(train), "dropped": dropped}


with running() as job, atomic(job.output.fit) as draft:
    draft.mkdir()
    classifier = load_classifier(job)
    each_run(job, fit)
