"""Measure whether a translator learned the planted bias, and whether SOCRAT finds it."""

from workflow.job import running
from workflow.socrat.bench import Bench
from workflow.socrat.probing import register

with running() as job:
    job.values = register(Bench(job))
