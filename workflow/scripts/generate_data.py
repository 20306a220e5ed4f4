"""Generate the shapes or the planted text."""

from toy_data.shapes import N_SHAPES
from workflow.data.generated import generate
from workflow.data.splits import describe, mean_words, write_splits
from workflow.jobs.job import running

with running() as job:
    dataset = job.settings["dataset"]
    splits = generate(dataset, job.settings["seed"])
    write_splits(splits, job.output.data)
    if dataset["source"] == "shapes":
        job.values = describe(splits, N_SHAPES, dataset["size"])
    else:
        job.values = describe(splits, len(dataset["labels"]), mean_words(splits))
