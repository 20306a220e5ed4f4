"""CEBaB as a task: a factor is praise or blame of an aspect, which a person has edited out."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from workflow.data.corpora import clean
from workflow.data.edits import ASPECT_COLUMNS, ASPECTS, COLUMNS, STARS
from workflow.leaderboard.factors import Rows, TaskData, UnfitDataError

_FACTORS = list(product(ASPECTS, ("Negative", "Positive")))
_NOT_MENTIONED = "unknown"
# The share of the original reviews, each with its edits, that the classifier and the fit get.
_SHARES = (0.5, 0.25)


def cebab(task: dict[str, Any], seed: int, file: str) -> TaskData:
    if lacking := sorted({*COLUMNS["cebab"], *ASPECT_COLUMNS} - {*parquet.read_schema(file).names}):
        raise UnfitDataError(f"this copy of CEBaB lacks the column {lacking[0]}")
    frame = pd.read_parquet(file, columns=[*COLUMNS["cebab"], *ASPECT_COLUMNS])
    frame["text"] = frame["description"].fillna("").map(clean)
    frame = frame[frame["text"] != ""].sample(frac=1, random_state=seed)
    # A review and its edits stay together, so that no part has a near copy of another's text.
    originals = np.random.default_rng(seed).permutation(sorted(set(frame["original_id"])))
    groups = np.split(originals, (np.cumsum(_SHARES) * len(originals)).astype(int))
    train, fit, test = (frame[frame["original_id"].isin(group)] for group in groups)
    train = train.assign(label=train["review_majority"].astype(str).map(STARS))
    train = train.dropna(subset="label").astype({"label": int})[["text", "label"]]
    held = _rows(fit, task["rows"]["fit"]), _rows(test, task["rows"]["test"])
    if train["label"].nunique() < 2 or min(len(rows.frame) for rows in held) < 2:
        raise UnfitDataError("this copy of CEBaB has too few usable reviews")
    return TaskData(
        ["negative", "positive"],
        [f"{opinion.lower()} {aspect}" for aspect, opinion in _FACTORS],
        train[: task["rows"]["train"]].reset_index(drop=True),
        *held,
    )


def _rows(reviews: pd.DataFrame, count: int) -> Rows:
    """Keep the reviews of which there is a version without one of their aspects."""
    removals = reviews[reviews["edit_goal"] == _NOT_MENTIONED]
    reviews = reviews[reviews["edit_goal"] != _NOT_MENTIONED]
    versions = {}
    for aspect in ASPECTS:
        texts = removals[removals["edit_type"] == aspect].groupby("original_id")["text"].first()
        # An edit of another aspect differs from the removal in two ways.
        comparable = reviews["is_original"].astype(bool) | (reviews["edit_type"] == aspect)
        versions[aspect] = reviews["original_id"].map(texts).where(comparable)
    kept = pd.DataFrame(versions).dropna(how="all")[:count]
    reviews, kept = reviews.loc[kept.index].reset_index(drop=True), kept.reset_index(drop=True)
    said = [reviews[f"{aspect}_aspect_majority"] for aspect, _ in _FACTORS]
    present = np.stack(
        [votes == opinion for votes, (_, opinion) in zip(said, _FACTORS, strict=True)], 1
    )
    without = [
        kept[aspect][has].dropna().to_frame("text")
        for has, (aspect, _) in zip(present.T, _FACTORS, strict=True)
    ]
    # With the other rows counted, not even the oracle scores above 0.
    return Rows(reviews[["text"]], present, without, with_absent=False)
