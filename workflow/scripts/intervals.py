"""Combine all runs into means with intervals, and the figure behind each claim."""

import numpy as np

from workflow.evidence.plan import GROUND_TRUTH
from workflow.evidence.samples import Samples, load_estimates
from workflow.evidence.summaries import summarise
from workflow.job import running
from workflow.records import read_record

with running() as job:
    plan = read_record(job.input.plan)
    settings, runs = plan["settings"], plan["values"]["runs"]
    estimates = load_estimates(job.input.estimates)
    for run, scores in read_record(job.input.coherence)["values"].items():
        if run in estimates:
            estimates[run] |= {name: np.array([score]) for name, score in scores.items()}
    experiments = {
        experiment: [runs[name] for name in names]
        for experiment, names in plan["values"]["experiments"].items()
    }
    followed = read_record(job.input.shortcut)["values"]["followed"]
    learned = followed >= settings["evidence"]["thresholds"]["shortcut_followed"]
    counted = [name for name in GROUND_TRUTH if learned or name != "shortcut"]
    samples = Samples(experiments, estimates, settings["evidence"]["resamples"])
    job.values = summarise(samples, settings, counted)
