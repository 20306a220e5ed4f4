"""Record the settings and which runs make up each experiment, for the report to read."""

from workflow.jobs.job import running

with running() as job:
    job.values = job.settings["plan"]
    job.settings = job.settings["settings"]
