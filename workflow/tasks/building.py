"""The job that builds a task: for each seed its rows, its classifier and its ground truth."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from causalconcept.runtime.hardware import Hardware
from causalconcept.writing.files import atomic
from workflow.classifiers.base import labels_of, new_classifier
from workflow.classifiers.loading import hardware_of
from workflow.classifiers.training import Schedule, accuracy, probabilities, train
from workflow.config.fields import Json
from workflow.data import cebab, toxicity
from workflow.data.splits import fingerprint, read_split
from workflow.jobs.job import Job
from workflow.tasks.data import (
    TaskData,
    UnfitDataError,
    context,
    natural,
    planted,
    shapes,
    shortcut,
    topic_corpus,
)
from workflow.tasks.truth import Truth


def build_task(job: Job) -> None:
    task = job.settings
    with atomic(job.output.task) as draft:
        draft.mkdir()
        try:
            for seed in task["seeds"]:
                data, folder = _task_data(job, seed), draft / str(seed)
                job.values[str(seed)] = _train_and_store(data, task, seed, hardware_of(job), folder)
        except UnfitDataError as error:
            job.values = {"left_out": str(error)}


def _task_data(job: Job, seed: int) -> TaskData:
    task, reviews, topic = job.settings, job.input.get("reviews"), job.input.get("corpus")
    if task["kind"] == "shapes":
        return shapes(task, seed)
    if reviews and task["kind"] == "edits":
        corpus = cebab.review_corpus(cebab.read_reviews(reviews), math.inf)
        return natural(task | {"labels": cebab.LABELS}, seed, corpus)
    if task["kind"] in ("planted", "edits"):
        return planted(task, seed)
    if reviews:
        corpus = cebab.review_corpus(cebab.read_reviews(reviews))
    elif tweets := job.input.get("tweets"):
        corpus = toxicity.read_tweets(tweets)
    else:
        corpus = topic_corpus(task, read_split(topic, "train") if topic else None)
    builders = {"context": context, "shortcut": shortcut, "natural": natural}
    return builders[task["kind"]](task, seed, corpus)


def _train_and_store(
    data: TaskData, task: Json, seed: int, hardware: Hardware, folder: Path
) -> Json:
    """Train the classifier, and store it with the truth of the factors that it relies on."""
    settings, dataset = task["classifier"], {"labels": data.labels, **task.get("canvas", {})}
    classifier = new_classifier(settings, dataset)
    torch.manual_seed(seed)
    classifier.create(data.train)
    model, schedule = classifier.split("last").on(hardware), Schedule(**settings["schedule"])
    # A checkpoint that is fine-tuned already gets no training rows.
    if len(data.train):
        train(model, classifier.inputs(data.train), labels_of(data.train), schedule, seed)
    # The causal score sums small changes, to which bf16 would add its rounding.
    model.on(Hardware(hardware.device, "fp32"))

    def outputs(frame: pd.DataFrame) -> Tensor:
        return probabilities(model, classifier.inputs(frame))

    parts = {"fit": data.fit, "test": data.test}
    truths = {name: Truth.measure(rows, outputs) for name, rows in parts.items()}
    causal = truths["fit"].causal
    folder.mkdir(parents=True)
    classifier.save(folder)
    (folder / "task.json").write_text(json.dumps({"classifier": settings, "dataset": dataset}))
    for name, rows in parts.items():
        rows.frame.to_parquet(folder / f"{name}.parquet")
        truths[name].select(causal).save(folder / f"{name}.safetensors")
    if data.clean_test is not None:
        data.clean_test.to_parquet(folder / "clean_test.parquet")
    values: dict[str, Any] = {
        "fingerprint": fingerprint(data.train, data.fit.frame, data.test.frame),
        "effects": dict(zip(data.factors, truths["test"].effects.tolist(), strict=True)),
        "causal": [name for name, counts in zip(data.factors, causal, strict=True) if counts],
    }
    if "label" in (test := data.test.frame):
        values["accuracy"] = accuracy(model, classifier.inputs(test), labels_of(test))
    if "factor" in test:
        marked = test.dropna(subset="factor")
        values["factor_accuracy"] = accuracy(model, classifier.inputs(marked), labels_of(marked))
    return values
