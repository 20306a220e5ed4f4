"""CEBaB as a task. A factor is praise or blame of an aspect, which a person has edited out."""

from itertools import product

import numpy as np
import pandas as pd

from workflow.config.fields import Json
from workflow.data.cebab import ASPECT_COLUMNS, ASPECTS, LABELS
from workflow.tasks.data import Rows, TaskData, UnfitDataError

_FACTORS = list(product(ASPECTS, ("Negative", "Positive")))
_NOT_MENTIONED = "unknown"
# The share of the original reviews, each with its edits, that the classifier and the fit get.
_SHARES = (0.5, 0.25)
_LONGEST_WORDS = 30


def review_corpus(reviews: pd.DataFrame) -> pd.DataFrame:
    """Return the short reviews that have a label, to plant a flaw in."""
    short = reviews[reviews["text"].str.split().str.len() <= _LONGEST_WORDS].dropna(subset="label")
    return short.astype({"label": int}).rename(columns={"original_id": "group"})


def edits(task: Json, seed: int, reviews: pd.DataFrame) -> TaskData:
    if lacking := sorted({*ASPECT_COLUMNS} - {*reviews.columns}):
        raise UnfitDataError(f"this copy of CEBaB lacks the column {lacking[0]}")
    frame = reviews.sample(frac=1, random_state=seed)
    # A review and its edits stay together, so that no part has a near copy of another's text.
    originals = np.random.default_rng(seed).permutation(sorted(set(frame["original_id"])))
    groups = np.split(originals, (np.cumsum(_SHARES) * len(originals)).astype(int))
    train, fit, test = (frame[frame["original_id"].isin(group)] for group in groups)
    train = train.dropna(subset="label").astype({"label": int})[["text", "label"]]
    held = _rows(fit, task["rows"]["fit"]), _rows(test, task["rows"]["test"])
    if train["label"].nunique() < 2 or min(len(rows.frame) for rows in held) < 2:
        raise UnfitDataError("this copy of CEBaB has too few usable reviews")
    return TaskData(
        LABELS,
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
