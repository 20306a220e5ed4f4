"""Write the paper's tables."""

from pathlib import Path

from workflow.job import running
from workflow.report.results import Results
from workflow.report.tables import write_tables

with running() as job:
    folder = Path(job.settings["folder"])
    write_tables(Results(folder), folder)
