"""Publish a finished run."""

from causalconcept.runtime.progress import logger
from workflow import RESULTS
from workflow.jobs.job import running
from workflow.report.publishing import last_finished_scale, publish

with running() as job:
    scale = job.settings["scale"] or last_finished_scale()
    publish(RESULTS / scale, RESULTS / "published" / scale)
    logger.info("copied %s to %s", RESULTS / scale, RESULTS / "published" / scale)
