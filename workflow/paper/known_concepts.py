"""The job `known_concepts`: does the relevance rule behind Table 4 follow the concept it is given?

Two texts of different classes are joined. A class's concept is its mean activation minus the
overall mean, so its words are known: they are in that class's text.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.attribution.rules import relevance
from causalconcept.attribution.tracing import example
from causalconcept.attribution.words import scaled_word_scores, with_words
from causalconcept.models.split import Inputs, SplitModel, Targets
from causalconcept.runtime.progress import progress
from workflow.classifiers.base import labels_of
from workflow.classifiers.loading import frozen_split, load_classifier
from workflow.data.splits import read_split
from workflow.evaluation.resampling import means, summary
from workflow.jobs.job import Job

PAIRS, WORDS = 60, 15


def check_rule(job: Job) -> None:
    classifier, generator = load_classifier(job), np.random.default_rng(job.settings["seed"])
    model = frozen_split(job, classifier, job.settings["classifier"]["layer"])
    stored = Activations.load(Path(job.input.activations, "train"))
    centred = stored.values[stored.starts] - stored.mean()
    labels = labels_of(read_split(job.input.data, "train", len(stored)))
    test = read_split(job.input.data, "test")
    shares = []
    for _ in progress(range(PAIRS), "pairs of texts"):
        classes = generator.choice(labels.unique().numpy(), 2, replace=False)
        first, second = (
            generator.choice(test["text"][test["label"] == each]).split()[-WORDS:]
            for each in classes
        )
        directions = [centred[labels == each].mean(0) for each in classes]
        directions.append(torch.tensor(generator.normal(size=stored.width)).float())
        texts = classifier.inputs(pd.DataFrame({"text": [" ".join(first + second)]}))
        scores = _word_scores(model, texts, torch.stack(directions))
        shares.append(scores[:, : len(first)].sum(1) / scores.sum(1).clamp(min=1e-12))
    own, other, random = torch.stack(shares).T.numpy()
    found = {"own": own, "other": other, "random": random, "told_apart": own > other}
    variances = torch.linalg.svdvals(centred).square()
    job.values = {
        "pairs": PAIRS,
        "words": WORDS,
        "first_component": float(variances[0] / variances.sum()),
        **{name: summary(means(each, job.settings["resamples"])) for name, each in found.items()},
    }


@torch.no_grad()
def _word_scores(model: SplitModel, texts: Inputs, directions: Tensor) -> Tensor:
    directions = directions.to(model.hardware.device)
    targets = Targets(directions, lambda values: values @ directions.T)
    traced = relevance(model, example(model, texts, 0), targets).cpu()
    return scaled_word_scores(traced, with_words(texts, 0))
