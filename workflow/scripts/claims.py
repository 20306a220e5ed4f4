"""Write claims.md, and the other tables and the figure of the stage `evidence`."""

from pathlib import Path

from workflow.job import running
from workflow.report.evidence import Evidence
from workflow.report.evidence_files import write_evidence

with running() as job:
    folder = Path(job.settings["folder"])
    write_evidence(Evidence(folder), folder)
