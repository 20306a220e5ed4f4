"""Write the tables and figures of the stage `socrat`."""

from pathlib import Path

from workflow.job import running
from workflow.report.socrat.files import write_socrat
from workflow.report.socrat.results import SocratResults

with running() as job:
    folder = Path(job.settings["folder"])
    write_socrat(SocratResults(folder), folder)
