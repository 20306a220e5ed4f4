"""Plant a shortcut and a decoy in the topic data set."""

from workflow.data.shortcut import plant_shortcut
from workflow.data.splits import SPLITS, describe, mean_words, read_split, write_splits
from workflow.jobs.job import running

with running() as job:
    dataset = job.settings["dataset"]
    source = {name: read_split(job.input.source, name) for name in SPLITS}
    splits = plant_shortcut(source, dataset, job.settings["seed"])
    write_splits(splits, job.output.data)
    job.values = describe(splits, len(dataset["labels"]), mean_words(splits))
