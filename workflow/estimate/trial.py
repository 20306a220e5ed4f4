"""The job that times training a classifier and fitting CausalConcept to it, for a few steps."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import torch

from causalconcept.activations import collect
from causalconcept.concepts.contract import Budget
from causalconcept.errors import MethodFailedError
from workflow.classifiers.base import labels_of, new_classifier
from workflow.classifiers.loading import frozen_split, hardware_of
from workflow.classifiers.training import Schedule, train
from workflow.concepts.fitting import method_of
from workflow.concepts.runs import Run
from workflow.data.splits import read_split
from workflow.jobs.job import Job

_TRAIN_ROWS, _FIT_ROWS, _MEASURED_ROWS = 4096, 256, 16


def time_classifier(job: Job) -> None:
    """Record the seconds for one example of each kind of work, and the MB that are stored."""
    settings, run = job.settings["classifier"], Run.model_validate(job.settings["run"])
    rows = read_split(job.input.data, "train", _TRAIN_ROWS)
    classifier, schedule = new_classifier(settings, job.settings["dataset"]), settings["schedule"]
    torch.manual_seed(0)
    classifier.create(rows)
    model, inputs = classifier.split(run.layer).on(hardware_of(job)), classifier.inputs(rows)

    def training(steps: int) -> None:
        train(model, inputs, labels_of(rows), replace(Schedule(**schedule), steps=steps), 0)

    job.values["train"] = _seconds_per_step(job, training) / schedule["batch_size"]
    job.values["weights_mb"] = sum(weights.nbytes for weights in model.parameters()) / 1e6
    few, limits = classifier.inputs(rows[:_MEASURED_ROWS]), run.budget
    # The run's own layer comes last, and its activations are repeated for the fit.
    for layer in sorted(job.settings["layers"], key=lambda layer: layer == run.layer):
        split = frozen_split(job, classifier, layer)
        stored = collect(split, few)
        job.values[f"row_mb_{layer}"] = stored.values.nbytes / len(stored) / 1e6
    data = stored.select(torch.arange(_FIT_ROWS) % len(stored)).to(split.hardware.device)

    def fitting(steps: int) -> None:
        budget = Budget(steps, limits.batch_size, limits.learning_rate, engine=limits.engine)
        # An untrained classifier may leave nothing to explain, which takes no less time.
        with suppress(MethodFailedError):
            method_of(run).fit(data, split.head, run.n_concepts, budget, 0)

    job.values["fit"] = _seconds_per_step(job, fitting) / limits.batch_size


def _seconds_per_step(job: Job, run: Callable[[int], None]) -> float:
    """Double the steps until set-up no longer matters. On a CPU it is processor time."""
    on_gpu, steps, seconds = job.hardware["device"] == "cuda", 1, 0.0
    clock = time.perf_counter if on_gpu else time.process_time
    run(1)  # to warm up
    while seconds < job.settings["seconds"]:
        steps, started = 2 * steps, clock()
        run(steps)
        if on_gpu:
            torch.cuda.synchronize()
        seconds = clock() - started
    return seconds / steps
