"""Draw the figures."""

from pathlib import Path

from workflow.job import running
from workflow.report.figures import write_figures
from workflow.report.results import Results

with running() as job:
    folder = Path(job.settings["folder"])
    write_figures(Results(folder), folder)
