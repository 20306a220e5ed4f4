"""Write one table or figure."""

from pathlib import Path

from workflow.experiments.stages import STAGE_OF
from workflow.jobs.job import running
from workflow.report.building import build, load_results

with running() as job:
    name, run = job.settings["name"], Path(job.input.plan).parent.parent
    results = load_results(run, STAGE_OF[name], [name])
    build(name, results).save([Path(file) for file in job.output.values()])
