"""CEBaB (Abraham et al., 2022): restaurant reviews, and crowd workers' edits of one aspect each."""

import json
from collections.abc import Sequence
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

import pandas as pd

from causalconcept.errors import InputError
from workflow.data.corpora import clean
from workflow.data.downloads import fetch

LABELS = ["negative", "positive"]
COLUMNS = ["original_id", "is_original", "description", "review_majority"]
_LONGEST_WORDS = 30
_STARS = {"1": 0, "2": 0, "4": 1, "5": 1}


def download(urls: Sequence[str]) -> pd.DataFrame:
    """Return the release's training split, with the edits."""
    return fetch(urls[0], "CEBaB", _parse)


def read_reviews(file: str) -> pd.DataFrame:
    """Return the rows with a cleaned `text`, and a `label` where their stars give one."""
    try:
        frame = pd.read_parquet(file)
        texts, stars = frame[COLUMNS]["description"], frame["review_majority"]
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{file} is not a Parquet file with the columns {', '.join(COLUMNS)}; replace it."
        ) from error
    frame = frame.assign(text=texts.fillna("").map(clean), label=stars.astype(str).map(_STARS))
    return frame[frame["text"] != ""]


def review_corpus(reviews: pd.DataFrame, longest: float = _LONGEST_WORDS) -> pd.DataFrame:
    """Return the reviews with a label and up to `longest` words. One's edits share its `group`."""
    short = reviews[reviews["text"].str.split().str.len() <= longest].dropna(subset="label")
    return short.astype({"label": int}).rename(columns={"original_id": "group"})


def _parse(file: BytesIO) -> pd.DataFrame:
    with ZipFile(file) as archive:
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        frame = pd.DataFrame(json.loads(archive.read(members["train_inclusive.json"])))
    return frame[COLUMNS]
