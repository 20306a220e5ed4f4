"""Tweets that crowd workers labelled as hateful, offensive or neither (Davidson et al., 2017)."""

from collections.abc import Sequence
from io import BytesIO

import pandas as pd

from causalconcept.errors import InputError
from workflow.data.downloads import fetch

_NEITHER = 2
# Links, user names and phone numbers, in this order.
_PERSONAL = {r"https?://\S+": "http", r"@\w+": "@user", r"\d{3}[-. ]\d{3}[-. ]\d{4}": "000"}


def download(urls: Sequence[str]) -> pd.DataFrame:
    """Return the tweets without personal details."""
    return fetch(urls[0], "toxicity", _parse)


def read_tweets(file: str) -> pd.DataFrame:
    """Return each distinct tweet, with the label 1 if it is hateful or offensive."""
    try:
        frame = pd.read_parquet(file)[["text", "label"]].dropna().drop_duplicates("text")
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{file} is not a Parquet file with the columns text and label; replace it."
        ) from error
    return frame.assign(label=(frame["label"] != _NEITHER).astype(int))


def _parse(file: BytesIO) -> pd.DataFrame:
    frame = pd.read_csv(file, usecols=["tweet", "class"])
    texts = frame["tweet"]
    for pattern, replacement in _PERSONAL.items():
        texts = texts.str.replace(pattern, replacement, regex=True)
    return pd.DataFrame({"text": texts, "label": frame["class"]})
