"""Concept methods, SOCRAT and LIME on the shortest of the marked reviews."""

from functools import partial
from typing import Any

import pandas as pd
from torch import Tensor

from causalconcept.measures.rationales import matches
from causalconcept.runtime.progress import progress
from causalconcept.socrat.masked import MaskedWords
from workflow.classifiers.loading import frozen_split, load_classifier
from workflow.classifiers.training import probabilities
from workflow.data.rationales import shortest
from workflow.evaluation.fit import Evaluation, Values
from workflow.evaluation.rationales import match_each
from workflow.jobs.job import Job
from workflow.socrat.word_baselines import lime_scores, socrat_scores


def of_concepts(fit: Evaluation, count: int) -> Values:
    """Return the average precision on each review, so that the report can pair it with LIME's."""
    by_text = match_each(fit, fit.pruned, shortest(fit.job.input.rationales, count))
    return {"precisions": by_text["average_precision"].tolist()}


def of_black_box(job: Job) -> None:
    """The job that scores SOCRAT's or LIME's word weights."""
    settings, classifier = job.settings, load_classifier(job)
    model = frozen_split(job, classifier, settings["classifier"]["layer"])
    reviews = shortest(job.input.rationales, settings["texts"])

    def classify(texts: list[str]) -> Tensor:
        return probabilities(model, classifier.inputs(pd.DataFrame({"text": texts})))

    score: Any = lime_scores
    if settings["method"] == "socrat":
        perturber = MaskedWords(job.input.masked_lm, device=model.hardware.device)
        score = partial(socrat_scores, perturber=perturber)
    texts = progress([review.text for review in reviews], "reviews")
    scores = [score(classify, text, settings["queries"], settings["seed"]) for text in texts]
    job.values["precisions"] = matches(reviews, scores)["average_precision"].tolist()
    job.values["chance"] = [float(review.marks().max(0).mean()) for review in reviews]
    job.values["longest"] = max(len(review.text.split()) for review in reviews)
