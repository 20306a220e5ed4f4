"""Publish a finished run."""

from causalconcept.runtime.progress import logger
from workflow.availability import RESULTS
from workflow.job import running
from workflow.publishing import publish

with running() as job:
    scale = job.settings["scale"]
    publish(RESULTS / scale, RESULTS / "published" / scale)
    logger.info("copied %s to %s", RESULTS / scale, RESULTS / "published" / scale)
