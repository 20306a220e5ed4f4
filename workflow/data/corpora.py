"""Labelled texts such as IMDB and AG News, from the Hugging Face hub or from a copy in Parquet."""

import html
import re
import tempfile
from collections.abc import Sequence
from typing import Any

import datasets
import pandas as pd

from causalconcept.errors import InputError, first_line
from workflow.data.fingerprints import check_download, hub_sources
from workflow.data.splits import Splits, by_hash, choose_splits, describe, mean_words, write_splits
from workflow.jobs.job import Job

HELD_OUT_SHARE = 0.2
_ENTITY_WITHOUT_AMPERSAND = re.compile(r" ?(?<![&\w])(#\d+|quot|amp);")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


def clean(text: str) -> str:
    """Remove the markup that scraping left, which would otherwise turn up as keywords."""
    text = html.unescape(_ENTITY_WITHOUT_AMPERSAND.sub(r"&\1;", text))
    return " ".join(_TAG.sub(" ", text).replace("\\", " ").split())


def shorten(text: str, first: int, last: int) -> str:
    """Drop the middle: a review tends to give its verdict at the start or the end."""
    words = text.split()
    return " ".join(words[:first] + words[first:][-last:])


def store_corpus(job: Job) -> None:
    """The job that reads a data set of the hub's, or a copy of it, and chooses its rows."""
    splits, job.values = load_corpus(job.settings["dataset"], job.input.files)
    write_splits(splits, job.output.data)


def load_corpus(dataset: dict[str, Any], files: Sequence[str]) -> tuple[Splits, dict[str, Any]]:
    """Return the splits, and the values for their record.

    `files` are the training and the test file; without them the hub is used.
    """
    if not files:
        return choose_rows(dataset, *_download(dataset))
    train, test = (checked(_read_file(file), file, dataset) for file in files)
    # It tells a copy of the paper's data from other data under its name.
    smallest = {"smallest_test_hash": by_hash(test)["hash"].iloc[0][:16]}
    splits, values = choose_rows(dataset, train, test)
    return splits, values | smallest


def choose_rows(
    dataset: dict[str, Any], train: pd.DataFrame, test: pd.DataFrame | None = None
) -> tuple[Splits, dict[str, Any]]:
    """Without `test`, the test rows are held out of `train`."""
    source_rows = len(train)
    if test is None:
        distinct = by_hash(train)
        test = distinct[: dataset["rows"]["test"] or round(HELD_OUT_SHARE * len(distinct))]
    if ends := dataset.get("keep_words"):
        train, test = (
            frame.assign(text=[shorten(text, **ends) for text in frame["text"]])
            for frame in (train, test)
        )
    splits = choose_splits(train, test, dataset["rows"])
    values = describe(splits, len(dataset["labels"]), mean_words(splits))
    return splits, values | {"source_train_rows": source_rows}


def _read_file(file: str) -> pd.DataFrame:
    try:
        # The library's cache would keep a second copy of the file for good.
        with tempfile.TemporaryDirectory() as cache:
            return datasets.Dataset.from_parquet(
                file, cache_dir=cache, keep_in_memory=True
            ).to_pandas()
    except (ValueError, datasets.exceptions.DatasetGenerationError) as error:
        raise InputError(f"{file} is empty or not a Parquet file; replace it.") from error


def _download(dataset: dict[str, Any]) -> list[pd.DataFrame]:
    hub_id, test = dataset["hub_id"], dataset.get("test_split", "test")
    try:
        found = datasets.load_dataset(hub_id, dataset.get("subset"), revision=dataset["revision"])
    except ValueError as error:
        raise InputError(f"{hub_id} cannot be loaded ({first_line(error)}).") from error
    except OSError as error:
        raise InputError(
            f"{hub_id} could not be downloaded ({type(error).__name__}); try again, pass "
            "--config data_dir=DIR, or take scale=smoke, which needs no network."
        ) from error
    for split in {"train", test} - {None} - found.keys():
        raise InputError(
            f"{hub_id} has no split '{split}', only {', '.join(found)}; it needs train, and its "
            "test_split or null."
        )
    splits = list(filter(None, ("train", test)))
    frames = [checked(found[split].to_pandas(), hub_id, dataset) for split in splits]
    if not any(map(dataset.get, ("subset", "text_column", "label_column"))):
        for split, frame in zip(splits, frames, strict=True):
            check_download(hub_sources(hub_id, dataset["revision"], split), frame)
    return frames


def checked(frame: pd.DataFrame, source: str, dataset: dict[str, Any]) -> pd.DataFrame:
    """Return the cleaned `text`, and `label` as places in the config's `labels`."""
    text, label = (dataset.get(f"{name}_column") or name for name in ("text", "label"))
    if missing := {text, label} - set(frame.columns):
        raise InputError(
            f"{source} has no column {' or '.join(sorted(missing))}, only "
            f"{', '.join(frame.columns)}; name two as the data set's text_column and label_column."
        )
    names = dataset["labels"]
    places = {key: place for place, name in enumerate(names) for key in (name, place)}
    labels = frame[label].map(places)
    if len(wrong := frame[label][labels.isna()]):
        raise InputError(
            f"{source} has the label {wrong.iloc[0]} in row {wrong.index[0]}; labels must be "
            f"numbers from 0 to {len(names) - 1}, or the names in the config."
        )
    texts = frame[text].map(lambda text: clean(text) if isinstance(text, str) else "")
    if (texts == "").any():
        raise InputError(f"{source} has no text in row {(texts == '').idxmax()}; remove that row.")
    return pd.DataFrame({"text": texts, "label": labels.astype(int)})
