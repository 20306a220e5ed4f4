"""Fetch a data set of edits from its public source."""

from causalconcept.writing.files import atomic
from workflow.data.edit_sources import download
from workflow.job import running

with running() as job:
    for frame, file in zip(download(**job.settings), job.output, strict=True):
        with atomic(file) as draft:
            frame.to_parquet(draft)
