"""The jobs that report on any study: a stage's plan, a table or figure, the page and publishing."""

from pathlib import Path

from causalconcept.errors import InputError
from causalconcept.runtime.progress import logger
from workflow import PUBLISHED, RESULTS
from workflow.benchmark import STAGES
from workflow.jobs.job import Job
from workflow.report import publishing
from workflow.report.building import Report, build
from workflow.report.page import write_page


def output(job: Job) -> None:
    name, report = job.settings["name"], Report(Path(job.input.plan).parent.parent, STAGES)
    results = report.results(STAGES.stage_of[name], [name])
    build(STAGES.outputs[name], results).save([Path(file) for file in job.output.values()])


def page(job: Job) -> None:
    run = Path(job.output.page).parent
    write_page(Report(run, STAGES), STAGES.outputs_of_all, run)


def publish(job: Job) -> None:
    scale, stages = job.settings["scale"], job.settings["stages"]
    if not stages:
        raise InputError(f"No run has finished a stage at scale={scale}; run one before publish.")
    publishing.publish(RESULTS / scale, stages, PUBLISHED / scale, STAGES)
    logger.info("published %s in %s", ", ".join(stages), PUBLISHED / scale)
