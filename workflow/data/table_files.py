"""A user's own data set, in any form that `causalconcept explain` reads."""

from typing import Any

import pandas as pd

from causalconcept.errors import InputError
from causalconcept.reading.labels import match_labels
from causalconcept.reading.sources import ReadOptions, read_dataset
from workflow.data.corpora import checked, choose_rows
from workflow.data.splits import write_splits
from workflow.jobs.job import Job


def store_file(job: Job) -> None:
    """The job that reads the files and chooses their rows."""
    dataset = job.settings["dataset"]
    columns = dataset | {"text_column": None, "label_column": None}
    frames = [checked(read_labelled(file, dataset), file, columns) for file in job.input.files]
    splits, job.values = choose_rows(dataset, *frames)
    write_splits(splits, job.output.data)


def read_labelled(file: str, dataset: dict[str, Any]) -> pd.DataFrame:
    """Return `text`, and `label` as places in the config's `labels`."""
    names = dataset["labels"]
    choice = ReadOptions(dataset["text_column"], label_column=dataset["label_column"])
    try:
        found = read_dataset(file, choice)
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(
            f"{error} The config has only text_column and label_column; for any other option, "
            "save the rows as one table with a header."
        ) from error
    print(f"Read {found.summary}.")
    if found.labels is None:
        raise InputError(f"{file} has no column of labels; name it as the data set's label_column.")
    try:
        labels = match_labels(found.labels, names, False)
    except InputError as error:
        raise InputError(
            f"In {file}, with the config's `labels` as the model's: {error}"
        ) from error
    places = [None if label is None else names.index(label) for label in labels]
    if None in places:
        raise InputError(f"{file} has no label in row {places.index(None)}; remove that row.")
    return pd.DataFrame({"text": found.texts, "label": places})
