"""Measure each known factor's effect on the classifier, by making the inputs again without it."""

import numpy as np
import pandas as pd
from torch import Tensor

from causalconcept.measures.truth import is_causal
from workflow.classifiers.base import labels_of
from workflow.classifiers.loading import frozen_split, load_classifier
from workflow.classifiers.training import probabilities
from workflow.data.factors import factors_of
from workflow.data.shortcut import misleading
from workflow.data.splits import read_split
from workflow.jobs.job import running


def outputs(frame: pd.DataFrame) -> Tensor:
    return probabilities(model, classifier.inputs(frame))


with running() as job:
    dataset, classifier = job.settings["dataset"], load_classifier(job)
    model = frozen_split(job, classifier, job.settings["classifier"]["layer"])
    test, factors = read_split(job.input.data, "test"), factors_of(dataset)
    whole, effects = outputs(test), {}
    for factor, present in enumerate(factors.present(test).T):
        change = 0.0
        if len(rows := np.flatnonzero(present)):
            without = outputs(factors.without(test.iloc[rows], factor))
            change = float((whole[rows] - without).abs().mean(1).sum())
        effects[factors.names[factor]] = change / len(test)
    job.values = {
        "effects": effects,
        "causal": np.compress(is_causal(np.array([*effects.values()])), factors.names).tolist(),
        "accuracy": model.head.task.accuracy(whole, labels_of(test)),
    }
    if dataset["source"] == "shortcut":
        rows = np.flatnonzero(misleading(test))
        job.values["followed"] = model.head.task.accuracy(whole[rows], labels_of(test)[rows])
        job.values["misleading_rows"] = len(rows)
