"""Measure whether a translator learned the planted bias, and whether SOCRAT finds it."""

from workflow.jobs.job import running
from workflow.socrat.black_box import BlackBox
from workflow.socrat.probing import register

with running() as job:
    job.values = register(BlackBox(job))
