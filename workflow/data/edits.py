"""Reviews and people's edits of them: CEBaB and the counterfactual IMDB pairs.

The training split has original reviews. The test split has one row for each edit of other reviews.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalconcept.errors import InputError
from toy_data.planted_text import THEMES
from workflow.data.corpora import clean
from workflow.data.generated import generate
from workflow.data.splits import Splits, by_hash, text_hash

COLUMNS = {
    "cebab": ["original_id", "is_original", "description", "review_majority"],
    "imdb_counterfactual": ["original", "revised", "original_label"],
}
# Ambiance and noise were seldom edited out.
ASPECTS = ("food", "service")
# Of CEBaB. Only the leaderboard reads these.
ASPECT_COLUMNS = ["edit_type", "edit_goal", *(f"{aspect}_aspect_majority" for aspect in ASPECTS)]
LEAST_ORIGINALS = 3
STARS = {"1": 0, "2": 0, "4": 1, "5": 1}


def load_edits(dataset: dict[str, Any], files: Sequence[str], seed: int) -> Splits:
    """`files` are the source's training and development file."""
    if dataset["source"] == "planted_edits":
        return _planted(dataset, seed)
    train, test = (_pairs(file, dataset["source"]) for file in files)
    seen = {text_hash(text) for text in (*test["text"], *test["edited"])}
    originals = by_hash(train.dropna(subset="label"))
    originals = originals[~originals["hash"].isin(seen)].astype({"label": int})
    short = test[["text", "edited"]].map(lambda text: len(text.split())).max(axis=1)
    test = test[short <= dataset["max_words"]].fillna({"label": -1}).astype({"label": int})
    test = test.sort_values("edited", key=lambda texts: texts.map(text_hash))
    test = test[: dataset["rows"]["test"]]
    if originals["label"].nunique() < 2 or test["text"].nunique() < LEAST_ORIGINALS:
        raise InputError(
            f"{files[0]} and {files[1]} have too few usable reviews; give the whole data set, or "
            "raise its max_words."
        )
    held, columns = dataset["rows"]["validation"], ["text", "label"]
    splits = {
        "train": originals[columns][held:][: dataset["rows"]["train"]],
        "validation": originals[columns][:held],
        "test": test,
    }
    return {name: frame.reset_index(drop=True) for name, frame in splits.items()}


def _pairs(file: str, source: str) -> pd.DataFrame:
    """`text`, `label` (missing for a review that is neither good nor bad) and `edited`."""
    try:
        frame = pd.read_parquet(file, columns=COLUMNS[source])
    except ValueError as error:
        raise InputError(
            f"{file} is not a Parquet file with the columns {', '.join(COLUMNS[source])}; "
            "replace it."
        ) from error
    if source == "cebab":
        first = frame["is_original"].astype(bool)
        frame = frame[first].merge(frame[~first], on="original_id", suffixes=("", "_edit"))
        label = frame["review_majority"].astype(str).map(STARS)
        text, edited = frame["description"], frame["description_edit"]
    else:
        text, edited, label = (frame[name] for name in COLUMNS[source])
        if not label.isin((0, 1)).all():
            raise InputError(f"{file} has an original_label that is not 0 or 1; correct it.")
    pairs = pd.DataFrame({"text": text, "label": label, "edited": edited})
    pairs[["text", "edited"]] = pairs[["text", "edited"]].fillna("").map(clean)
    return pairs[(pairs["text"] != "") & (pairs["edited"] != "")]


def _planted(dataset: dict[str, Any], seed: int) -> Splits:
    """Each test text has some of its topic words swapped for the other label's."""
    splits, random = generate({**dataset, "source": "planted"}, seed), np.random.default_rng(seed)
    topics = [words.split() for words, _ in THEMES[dataset["theme"]].values()]

    def edit(row: Any) -> str:
        words = row.text.split()
        for position in row.topic_positions[: random.integers(len(row.topic_positions)) + 1]:
            words[position] = random.choice(topics[1 - row.label])
        return " ".join(words)

    test = splits["test"]
    return splits | {"test": test.assign(edited=list(map(edit, test.itertuples())))}
