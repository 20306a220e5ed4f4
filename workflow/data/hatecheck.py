"""HateCheck (Röttger et al., 2021): test cases for hate speech detection, checked by annotators."""

from collections.abc import Sequence
from io import BytesIO

import pandas as pd

from causalconcept.errors import InputError
from workflow.data.downloads import fetch

COLUMNS = ["text", "hateful", "functionality", "target"]
_HARMLESS_STATEMENTS = ("ident_neutral_nh", "ident_pos_nh")


def download(urls: Sequence[str]) -> pd.DataFrame:
    return fetch(urls[0], "HateCheck", _parse)


def read_cases(file: str) -> pd.DataFrame:
    """Return the hateful cases about a group, and the neutral or positive statements about one."""
    try:
        frame = pd.read_parquet(file)[COLUMNS].dropna()
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{file} is not a Parquet file with the columns {', '.join(COLUMNS)}; replace it."
        ) from error
    return frame[frame["hateful"] | frame["functionality"].isin(_HARMLESS_STATEMENTS)]


def _parse(file: BytesIO) -> pd.DataFrame:
    frame = pd.read_csv(file).rename(columns={"target_ident": "target"})
    text, hateful = frame["test_case"].str.strip(), frame["label_gold"] == "hateful"
    return frame.assign(text=text, hateful=hateful)[COLUMNS]
