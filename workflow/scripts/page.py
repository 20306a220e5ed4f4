"""Write index.html and measures.csv with every table and figure."""

from pathlib import Path

from workflow.jobs.job import running
from workflow.report.outputs import OUTPUTS
from workflow.report.page import write_page

with running() as job:
    run = Path(job.output.page).parent
    write_page(run, OUTPUTS, run)
