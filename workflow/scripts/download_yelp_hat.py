"""Fetch Yelp-HAT from its public source."""

from causalconcept.writing.files import atomic
from workflow.data.yelp_hat import download
from workflow.jobs.job import running

with running() as job, atomic(job.output.marks) as draft:
    download(job.settings["urls"]).to_parquet(draft)
