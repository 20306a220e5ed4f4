"""Write index.html."""

from pathlib import Path

from workflow.job import running
from workflow.report.page import write_page
from workflow.report.results import Results

with running() as job:
    folder = Path(job.input.records[0]).parent.parent
    write_page(Results(folder), folder)
