"""Fetch one of SOCRAT's data sets from its public source."""

from causalconcept.writing.files import atomic
from workflow.jobs.job import running
from workflow.socrat.releases import download

with running() as job, atomic(job.output.file) as draft:
    download(**job.settings).to_parquet(draft)
