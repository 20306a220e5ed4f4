"""Read a data set of the hub's, or a copy of it, and choose its rows."""

from workflow.data.corpora import load_corpus
from workflow.data.splits import write_splits
from workflow.jobs.job import running

with running() as job:
    splits, job.values = load_corpus(job.settings["dataset"], job.input.files)
    write_splits(splits, job.output.data)
