"""Try one classifier's jobs briefly, or SOCRAT's, and scale what they took up to the whole."""

import torch

from workflow.estimating.classifier import ClassifierTrial
from workflow.estimating.sequences import SequenceTrial
from workflow.jobs.job import running

with running() as job:
    torch.manual_seed(0)
    job.values = (ClassifierTrial if "classifier" in job.settings else SequenceTrial)(
        job
    ).estimate()
