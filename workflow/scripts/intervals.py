"""Combine all runs into means with intervals, and the figure behind each claim."""

from pathlib import Path

import numpy as np

from workflow.config.loading import recorded_config
from workflow.evaluation.resampling import load_estimates
from workflow.evidence.samples import Samples
from workflow.evidence.summaries import summarise
from workflow.experiments.evidence import GROUND_TRUTH
from workflow.experiments.paper_values import PaperValues
from workflow.jobs.job import running
from workflow.jobs.records import read_record

with running() as job:
    plan = read_record(job.input.plan)
    config, runs = recorded_config(plan["settings"]), plan["values"]["runs"]
    estimates = load_estimates(job.input.estimates)
    for file in job.input.coherence:
        for run, scores in read_record(file)["values"].items():
            if run in estimates:
                estimates[run] |= {name: np.array([score]) for name, score in scores.items()}
    experiments = {
        experiment: [runs[name] for name in names]
        for experiment, names in plan["values"]["experiments"].items()
    }
    followed = read_record(job.input.shortcut)["values"]["followed"]
    learned = followed >= config.evidence.thresholds.shortcut_followed
    counted = [name for name in GROUND_TRUTH if learned or name != "shortcut"]
    paper = PaperValues(config, {Path(file).stem: read_record(file) for file in job.input.datasets})
    job.values = summarise(
        Samples(experiments, estimates, config.evidence.resamples), paper, counted
    )
