"""The job `train`: train a classifier, at a second learning rate if the first does not learn."""

from dataclasses import replace

import torch

from causalconcept.writing.files import atomic
from workflow.classifiers.base import chance_accuracy, labels_of, new_classifier
from workflow.classifiers.loading import hardware_of
from workflow.classifiers.training import Schedule, accuracy, train
from workflow.data.splits import read_split
from workflow.jobs.checkpointing import checkpoint_of
from workflow.jobs.job import Job

CHECKED_ROWS = 100
# How far above chance the accuracy on training rows must be to count as having learned.
LEARNED_MARGIN = 0.15


def train_classifier(job: Job) -> None:
    settings, dataset, seed = (job.settings[key] for key in ("classifier", "dataset", "seed"))
    rows = read_split(job.input.data, "train", settings.get("train_rows"))
    checked, validation = rows[:CHECKED_ROWS], read_split(job.input.data, "validation")
    schedule = Schedule(**settings["schedule"])
    classifier = new_classifier(settings, dataset)
    for rate in filter(None, [schedule.learning_rate, settings.get("fallback_learning_rate")]):
        torch.manual_seed(seed)
        classifier.create(rows)
        model = classifier.split(settings["layer"]).on(hardware_of(job))
        attempt = replace(schedule, learning_rate=rate)
        checkpoint = checkpoint_of(job, str(rate))
        train(model, classifier.inputs(rows), labels_of(rows), attempt, seed, checkpoint)
        fitted = accuracy(model, classifier.inputs(checked), labels_of(checked))
        job.values = {"train_rows": len(rows), "learning_rate": rate, "train_accuracy": fitted}
        if fitted >= chance_accuracy(dataset) + LEARNED_MARGIN:
            break
    if len(validation):
        inputs = classifier.inputs(validation)
        job.values["validation_accuracy"] = accuracy(model, inputs, labels_of(validation))
    with atomic(job.output.classifier) as draft:
        draft.mkdir()
        classifier.save(draft)
