"""Real texts with a planted word that decides the label, and a decoy that does not."""

from typing import Any

import numpy as np
import pandas as pd

from causalconcept.errors import InputError
from causalconcept.text.words import plain_word
from workflow.data.splits import Splits

# Their places among the data set's factors.
WORD, DECOY = 0, 1


def plant_shortcut(splits: Splits, dataset: dict[str, Any], seed: int) -> Splits:
    random = np.random.default_rng(seed)
    planted = {name: _plant(frame, dataset, name, random) for name, frame in splits.items()}
    if not misleading(planted["test"]).any():
        raise InputError(
            "The shortcut misleads on no test row; raise evidence.shortcut.share or its test rows."
        )
    return planted


def misleading(frame: pd.DataFrame) -> np.ndarray:
    """The rows whose label the shortcut changed."""
    return (frame["label"] != frame["true_label"]).to_numpy()


def _plant(
    frame: pd.DataFrame, dataset: dict[str, Any], split: str, random: np.random.Generator
) -> pd.DataFrame:
    target, planted = (
        dataset["labels"].index(dataset["target"]),
        (dataset["word"], dataset["decoy"]),
    )
    rows = []
    for text, true_label in zip(frame["text"], frame["label"], strict=True):
        # Cut first, so that the model reads a planted word wherever it lands.
        words = text.split()[: dataset["max_words"]]
        # A text that already has one of the words would blur the ground truth.
        if not set(planted).isdisjoint(map(plain_word, words)):
            continue
        has = random.random(len(planted)) < dataset["share"]
        for word in np.compress(has, planted):
            words.insert(random.integers(len(words) + 1), word)
        rows.append((" ".join(words), target if has[WORD] else true_label, true_label))
    return pd.DataFrame(rows[: dataset["rows"][split]], columns=["text", "label", "true_label"])
