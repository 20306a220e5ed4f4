"""Read or generate reviews and their edits."""

from workflow.data.edits import load_edits
from workflow.data.splits import describe, mean_words, write_splits
from workflow.jobs.job import running

with running() as job:
    dataset = job.settings["dataset"]
    splits = load_edits(dataset, job.input.get("files", []), job.settings["seed"])
    write_splits(splits, job.output.data)
    job.values = describe(splits, len(dataset["labels"]), mean_words(splits))
