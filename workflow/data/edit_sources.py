"""CEBaB and the counterfactual IMDB pairs, from their releases to the layout of `data_dir`."""

import json
from collections.abc import Sequence
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

import pandas as pd

from workflow.data.downloads import fetch
from workflow.data.edits import ASPECT_COLUMNS, COLUMNS

_CEBAB_FILES = ("train_inclusive.json", "dev.json")
_SENTIMENTS = {"Negative": 0, "Positive": 1}


def download(source: str, urls: Sequence[str]) -> list[pd.DataFrame]:
    """The training and the development split."""
    if source == "cebab":
        return fetch(urls[0], "CEBaB", _cebab)
    return [fetch(url, "counterfactual IMDB", _counterfactual) for url in urls]


def _cebab(file: BytesIO) -> list[pd.DataFrame]:
    with ZipFile(file) as archive:
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        splits = [json.loads(archive.read(members[name])) for name in _CEBAB_FILES]
    frames = map(pd.DataFrame, splits)
    return [frame[COLUMNS["cebab"]].join(frame.filter(ASPECT_COLUMNS)) for frame in frames]


def _counterfactual(file: BytesIO) -> pd.DataFrame:
    """A pair is two rows with one `batch_id`, the original first."""
    pairs = pd.read_csv(file, sep="\t", keep_default_na=False).groupby("batch_id")
    original, revised = pairs.first(), pairs.last()
    columns = (original["Text"], revised["Text"], original["Sentiment"].map(_SENTIMENTS))
    frame = pd.DataFrame(dict(zip(COLUMNS["imdb_counterfactual"], columns, strict=True)))
    return frame[frame["original"] != frame["revised"]].reset_index(drop=True)
