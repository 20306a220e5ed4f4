"""Choosing rows by a hash of their text, and storing a data set's three splits."""

import hashlib
import re
from pathlib import Path
from typing import Any

import pandas as pd

from causalconcept.errors import InputError
from causalconcept.writing.files import atomic
from workflow.jobs.job import FINGERPRINT

SPLITS = ("train", "validation", "test")
Splits = dict[str, pd.DataFrame]


def text_hash(text: str) -> str:
    """The same for texts that differ only in case, spaces or punctuation."""
    return hashlib.sha256(re.sub(r"\W+", "", text.casefold()).encode()).hexdigest()


def by_hash(frame: pd.DataFrame) -> pd.DataFrame:
    """Each distinct text once, in an order that is random yet independent of the file's."""
    hashed = frame.assign(hash=frame["text"].map(text_hash))
    return hashed.sort_values(["hash", "text", "label"]).drop_duplicates("hash")


def choose_splits(train: pd.DataFrame, test: pd.DataFrame, rows: dict[str, Any]) -> Splits:
    """Take `rows` of each split (None for all). No text ends up in two splits.

    `test_to_train` official test rows go to training, and the test rows come from the rest.
    """
    train, test = by_hash(train), by_hash(test)
    moved = rows.get("test_to_train", 0)
    kept = len(test) - moved
    wanted = rows["test"] or kept
    if not 0 < wanted <= kept:
        raise InputError(
            f"The test file has {len(test)} distinct texts, too few for rows.test and "
            f"rows.test_to_train; lower them or give the whole data set."
        )
    train = by_hash(pd.concat([train, test.iloc[kept:]]))
    train = train[~train["hash"].isin(test["hash"].iloc[:kept])]
    available = len(train) - rows["validation"]
    if available < (rows["train"] or 1):
        raise InputError(
            f"The training file has {len(train)} usable texts, too few for rows.train and "
            f"rows.validation; lower them or give the whole data set."
        )
    splits = {
        "train": train.iloc[:available].iloc[: rows["train"]],
        "validation": train.iloc[available:],
        "test": test.iloc[:wanted],
    }
    return {name: part.drop(columns="hash").reset_index(drop=True) for name, part in splits.items()}


def fingerprint(*frames: pd.DataFrame) -> str:
    rows = "".join(frame.to_json(orient="values") for frame in frames)
    return hashlib.sha256(rows.encode()).hexdigest()[:16]


def describe(splits: Splits, labels: int, mean_size: float) -> dict[str, float]:
    """The figures of Table 6."""
    counts = {f"{name}_rows": len(frame) for name, frame in splits.items()}
    return {**counts, "labels": labels, "mean_size": mean_size}


def mean_words(splits: Splits) -> float:
    return float(splits["train"]["text"].str.split().str.len().mean())


def write_splits(splits: Splits, folder: str | Path) -> None:
    with atomic(folder) as draft:
        draft.mkdir()
        (draft / FINGERPRINT).write_text(fingerprint(*splits.values()))
        for name, frame in splits.items():
            frame.to_parquet(draft / f"{name}.parquet")


def read_split(folder: str | Path, name: str, rows: int | None = None) -> pd.DataFrame:
    return pd.read_parquet(Path(folder) / f"{name}.parquet").iloc[:rows]
