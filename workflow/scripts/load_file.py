"""Read a user's own data set and choose its rows."""

from workflow.data.corpora import checked, choose_rows
from workflow.data.splits import write_splits
from workflow.data.table_files import read_labelled
from workflow.jobs.job import running

with running() as job:
    dataset = job.settings["dataset"]
    columns = dataset | {"text_column": None, "label_column": None}
    frames = [checked(read_labelled(file, dataset), file, columns) for file in job.input.files]
    splits, job.values = choose_rows(dataset, *frames)
    write_splits(splits, job.output.data)
