"""Read or generate one of SOCRAT's data sets, and choose its rows."""

from workflow.data.splits import write_splits
from workflow.jobs.job import running
from workflow.socrat.corpora import load

with running() as job:
    splits = load(job.settings["name"], job.settings["data"], job.input.files, job.settings["seed"])
    write_splits(splits, job.output.data)
    job.values = {f"{name}_rows": len(frame) for name, frame in splits.items()}
