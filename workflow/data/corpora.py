"""IMDB and AG News, from the Hugging Face hub or from Parquet files."""

import html
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import datasets
import pandas as pd

from causalconcept.errors import InputError
from workflow.data.splits import Splits, choose_splits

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


def load_corpus(dataset: dict[str, Any], files: Sequence[str]) -> tuple[Splits, int]:
    """The splits, and how many training rows the source has.

    `files` are the training and the test file; without them the hub is used.
    """
    if files:
        parts = [(Path(file), _read_file(file)) for file in files]
    else:
        hub = _download(dataset["hub_id"], dataset["revision"])
        parts = [(dataset["hub_id"], hub[split].to_pandas()) for split in ("train", "test")]
    train, test = (_checked(frame, source, len(dataset["labels"])) for source, frame in parts)
    if ends := dataset.get("keep_words"):
        for frame in (train, test):
            frame["text"] = [shorten(text, **ends) for text in frame["text"]]
    return choose_splits(train, test, dataset["rows"]), len(train)


def _read_file(file: str) -> pd.DataFrame:
    try:
        # The library's cache would keep a second copy of the file for good.
        with tempfile.TemporaryDirectory() as cache:
            return datasets.Dataset.from_parquet(
                file, cache_dir=cache, keep_in_memory=True
            ).to_pandas()
    except (ValueError, datasets.exceptions.DatasetGenerationError) as error:
        raise InputError(f"{file} is empty or not a Parquet file; replace it.") from error


def _download(hub_id: str, revision: str) -> datasets.DatasetDict:
    try:
        return datasets.load_dataset(hub_id, revision=revision)
    except OSError as error:
        raise InputError(
            f"{hub_id} could not be downloaded ({type(error).__name__}); try again, or pass "
            "--config data_dir=DIR."
        ) from error


def _checked(frame: pd.DataFrame, source: object, n_labels: int) -> pd.DataFrame:
    if missing := {"text", "label"} - set(frame.columns):
        raise InputError(
            f"{source} has no column {' or '.join(sorted(missing))}; it needs text and label."
        )
    wrong = frame["label"][~frame["label"].isin(range(n_labels))]
    if len(wrong):
        raise InputError(
            f"{source} has the label {wrong.iloc[0]} in row {wrong.index[0]}; labels must be "
            f"numbers from 0 to {n_labels - 1}."
        )
    texts = frame["text"].map(lambda text: clean(text) if isinstance(text, str) else "")
    if (texts == "").any():
        raise InputError(f"{source} has no text in row {(texts == '').idxmax()}; remove that row.")
    return pd.DataFrame({"text": texts, "label": frame["label"].astype(int)})
