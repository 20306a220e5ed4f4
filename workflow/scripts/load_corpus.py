"""Read IMDB or AG News and choose its rows."""

from workflow.data.corpora import load_corpus
from workflow.data.splits import describe, mean_words, write_splits
from workflow.job import running

with running() as job:
    dataset = job.settings["dataset"]
    splits, source_rows = load_corpus(dataset, job.input.files)
    write_splits(splits, job.output.data)
    job.values = describe(splits, len(dataset["labels"]), mean_words(splits))
    job.values["source_train_rows"] = source_rows
