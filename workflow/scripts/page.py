"""Write index.html and measures.csv, which hold all the stages."""

from pathlib import Path

from workflow.job import running
from workflow.report.page import load_stages, write_page

with running() as job:
    folder = Path(job.settings["folder"])
    write_page(*load_stages(folder, job.settings["stages"]), folder)
