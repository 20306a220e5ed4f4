"""Write index.html and measures.csv with every table and figure of the target `all`."""

from pathlib import Path

from workflow.experiments.stages import OUTPUTS_OF_ALL
from workflow.jobs.job import running
from workflow.report.page import write_page

with running() as job:
    run = Path(job.output.page).parent
    write_page(run, OUTPUTS_OF_ALL, run)
