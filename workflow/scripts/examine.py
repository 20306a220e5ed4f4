"""Measure all the seeds of a method: in its decoder, in the real model and against the truth."""

from contextlib import suppress
from itertools import groupby
from pathlib import Path
from statistics import fmean

import numpy as np
from torch import Tensor

from causalconcept.errors import MethodFailedError
from causalconcept.measures.similarity import stability
from workflow.data.studies import read_study
from workflow.evidence.examination import Examination, single
from workflow.evidence.ground_truth import judge
from workflow.evidence.people import against_edits, against_marks
from workflow.evidence.samples import Estimates, save_estimates
from workflow.job import running
from workflow.plan import without_seed
from workflow.records import read_record
from workflow.site import Site, Values, each_run

estimates: Estimates = {}
directions: dict[str, Tensor] = {}


def examine(site: Site) -> Values:
    limits, name = job.settings, site.run["name"]
    exam = Examination(site, limits["resamples"], limits["effect_rows"][name])
    if edited := job.input.get("edited"):
        estimates[name] = against_edits(exam, Path(edited), limits["word_texts"])
        return {}
    measures, erased = exam.in_the_model(), exam.erasure.change.mean(1).tolist()
    details: Values = {"erased": dict(zip(exam.concepts.explained, erased, strict=True))}
    try:
        measures |= exam.in_the_decoder()
        ice = np.array([exam.effects.ice.get(one, 0) for one in exam.concepts.explained])
    except MethodFailedError as error:
        # Its directions may be good all the same, and no measure but ICE needs the decoder.
        details["decoder_failed"], ice = str(error), np.zeros(len(erased))
    if truth := job.input.get("truth"):
        true = np.array(list(read_record(truth)["values"]["effects"].values()))
        found, details["factors"] = judge(exam, limits["dataset"], true, ice)
        measures |= found
    if name in limits["marked_runs"]:
        # As in Table 4, which a method whose decoder has collapsed is not in.
        with suppress(MethodFailedError):
            rationales = read_study(job.input.study)[: limits["word_texts"]]
            measures |= against_marks(exam, site.concepts(), rationales)
    estimates[name], directions[name] = measures, exam.directions
    return details


with running() as job:
    each_run(job, examine)
    for _, group in groupby(sorted(directions, key=without_seed), without_seed):
        seeds = list(group)
        for name in seeds if len(seeds) > 1 else ():
            others = (directions[other] for other in seeds if other != name)
            alike = fmean(stability(directions[name], other) for other in others)
            estimates[name]["stability"] = single(alike)
    for name, measures in estimates.items():
        values = {measure: float(estimate[0]) for measure, estimate in measures.items()}
        job.values[name]["measures"] = {key: one for key, one in values.items() if np.isfinite(one)}
    save_estimates(estimates, job.output.estimates)
