"""Fetch a data set from its public source, into the layout of `data_dir`."""

from pkgutil import resolve_name

from causalconcept.writing.files import atomic
from workflow.data.fingerprints import check_download
from workflow.jobs.job import running

with running() as job:
    found = resolve_name(job.settings["function"])(*job.settings["arguments"])
    frames = found if isinstance(found, list) else [found]
    check_download(job.settings["arguments"][-1], frames)
    for frame, file in zip(frames, job.output.files, strict=True):
        with atomic(file) as draft:
            frame.to_parquet(draft)
