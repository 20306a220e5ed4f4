"""A trial: fit one method on one task and score it, whatever the method does."""

import sys
import time
import traceback
from collections.abc import Mapping
from dataclasses import replace
from statistics import mean
from typing import Any

import torch

from causalconcept.concepts.contract import Budget, Concepts
from causalconcept.concepts.estimator_checks import check_concepts
from causalconcept.errors import MethodFailedError, first_line, is_disk_full
from causalconcept.runtime.progress import logger
from workflow import import_name
from workflow.config.fields import Json
from workflow.jobs.job import raise_if_out_of_memory
from workflow.leaderboard.reference import Reference
from workflow.leaderboard.score import Score, causal_score
from workflow.tasks.stored import StoredTask

ByLayer = Mapping[int | str, Concepts]


def method_class(method: Json) -> Any:
    if folder := method.get("folder"):
        # Last, so that a user's own `baselines` or `workflow` does not take the place of ours.
        sys.path.append(folder)
    return import_name(method["class"])


def fit_concepts(settings: Json, trial: Json, task: StoredTask, seed: int) -> ByLayer:
    """Fit the method of a job's `settings`. It gets copies, so that it cannot change the task."""
    method, limits, layer = settings["method"], settings["budget"], task.at(trial["layer"])
    kind, options = method_class(method), method["options"] | trial["options"]
    made = kind(task, **options) if issubclass(kind, Reference) else kind(**options)
    train = layer.fit
    train = replace(train, values=train.values.clone(), probabilities=train.probabilities.clone())
    sizes = (limits[key] for key in ("steps", "batch_size", "learning_rate", "warmup_steps"))
    budget = replace(Budget(*sizes), engine=limits["engine"])
    torch.manual_seed(seed)
    names = [trial["layer"], *(name for name in settings["layers"] if name > trial["layer"])]
    models = {name: task.split(name) for name in names}
    found = made.fit_layers(train, models, trial["n_concepts"], budget, seed)
    left = sys.maxsize if isinstance(made, Reference) else trial["n_concepts"]
    for name, concepts in found.items():
        check_concepts(concepts, task.at(name).fit.batch(torch.arange(2)).values, left)
        left -= len(concepts.explained)
    return found


def score_concepts(concepts: ByLayer, settings: Json, task: StoredTask, seed: int) -> Score:
    truths = task.fit_truth, task.test_truth
    return causal_score(concepts, task.at, *truths, settings["match_rows"], seed)


def run_trial(settings: Json, trial: Json, task: StoredTask, seed: int) -> Json:
    """A method that has no result says why and scores 0. Any other error of its own is a crash.

    A lack of memory or disk is the machine's, and stops the job.
    """
    # On a CPU it is processor time, which other programs do not add to.
    clock = time.perf_counter if task.at(trial["layer"]).fit.values.is_cuda else time.process_time
    started, found = clock(), {"trial": trial, "score": 0.0, "detection": 0.5}
    try:
        concepts = fit_concepts(settings, trial, task, seed)
        seconds = round(clock() - started, 3)
        score = score_concepts(concepts, settings, task, seed)
    except MethodFailedError as error:
        raise_if_out_of_memory(error)
        print(f"No result with seed {seed} and {trial}: {error}", flush=True)
        return found | {"no_result": str(error)}
    except (Exception, SystemExit) as error:
        raise_if_out_of_memory(error)
        if isinstance(error, Exception) and is_disk_full(error):
            raise
        crash = f"{type(error).__name__}: {first_line(error)}"
        logger.warning("a trial crashed with %s, and scores 0", crash)
        print(f"It crashed with seed {seed} and {trial}:\n{traceback.format_exc()}", flush=True)
        return found | {"crashed": crash}
    ways = [removal and removal[1] for removal in score.removals]
    return found | {
        "score": score.value,
        "factors": score.factors,
        "detection": mean(score.detections),
        "ways": ways,
        "seconds": seconds,
    }
