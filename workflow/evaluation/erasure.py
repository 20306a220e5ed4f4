"""The concepts' directions: what erasing them does to the real model, and how alike they are."""

from contextlib import suppress
from statistics import fmean

import numpy as np

from causalconcept.errors import MethodFailedError
from causalconcept.measures.erasure import presence
from causalconcept.measures.similarity import largest_cosine, stability
from workflow.concepts.runs import Run
from workflow.evaluation.fit import Evaluation, Values
from workflow.evaluation.resampling import ratio, single

TOP = 3


def erased_effects(fit: Evaluation) -> Values:
    change, flipped = fit.erasure.change, fit.erasure.flipped
    each = fit.means(change)
    values = {
        "erased": dict(zip(fit.concepts.explained, change.mean(1).tolist(), strict=True)),
        "erased_effect": each.mean(0),
        "erased_flips": fit.means(flipped.mean(0)),
        "erased_top_three": np.sort(each, axis=0)[-TOP:].mean(0),
        "largest_cosine": single(largest_cosine(fit.directions)),
    }
    present = presence(fit.test_scores[: len(fit.effect_rows)], fit.train_scores).T.double()
    if present.any():
        share = fit.means(present.mean(0))
        for name, found in (("erased_effect", change), ("erased_flips", flipped)):
            values[f"{name}_present"] = ratio(fit.means((found * present).mean(0)), share)
    return values


def stability_over_seeds(fit: Evaluation) -> Values:
    """Return how well the directions match those of the job's other seeds that did not fail."""
    matches = []
    for run in map(Run.model_validate, fit.job.settings["runs"]):
        if run.seed != fit.run.seed and run.seeds_name == fit.run.seeds_name:
            with suppress(MethodFailedError):
                other = fit.load(run)
                if (directions := other.directions[other.explained]).isfinite().all():
                    matches.append(stability(fit.directions, directions))
    return {"stability": single(fmean(matches))} if matches else {}
