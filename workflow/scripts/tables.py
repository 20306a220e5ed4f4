"""Write measures.csv and the tables."""

from pathlib import Path

from workflow.job import running
from workflow.report.results import Results
from workflow.report.tables import write_tables

with running() as job:
    folder = Path(job.input.records[0]).parent.parent
    write_tables(Results(folder), folder)
