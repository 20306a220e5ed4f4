"""Fetch a data set of edits from its public source."""

from causalconcept.writing.files import atomic
from workflow.data.edit_sources import download
from workflow.jobs.job import running

with running() as job:
    for frame, file in zip(download(**job.settings), job.output.files, strict=True):
        with atomic(file) as draft:
            frame.to_parquet(draft)
