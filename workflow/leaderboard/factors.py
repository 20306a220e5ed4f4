"""Each kind of task as rows with known factors, and those rows made again without each factor."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from toy_data.planted_text import THEMES, sample_texts
from toy_data.shapes import N_CAUSAL, label_rules, sample_scenes
from toy_data.shapes_drawing import SHAPES
from workflow.data.factors import ShapeFactors, factors_of
from workflow.flaws.planting import FLAWS

PARTS = ("train", "fit", "test")
_SHORTCUT_WORDS = 14


class UnfitDataError(Exception):
    """The data at hand cannot make this task, which is then left out."""


@dataclass(frozen=True)
class Rows:
    """`without[k]` has, by the index of `frame`, those rows with factor k that could be remade."""

    frame: pd.DataFrame
    present: np.ndarray  # [rows, factors]
    without: list[pd.DataFrame]
    # Whether the rows without a factor count too, as rows that removing it must leave alone.
    with_absent: bool = True


@dataclass(frozen=True)
class TaskData:
    """The classifier learns from `train`. Methods are fitted on `fit`, and scored on `test`."""

    labels: list[str]
    factors: list[str]
    train: pd.DataFrame
    fit: Rows
    test: Rows


def shapes(task: dict[str, Any], seed: int) -> TaskData:
    scenes = sample_scenes(sum(task["rows"].values()), task["p_cor"], seed)
    # For development, the second five shapes are the causal ones.
    shift = N_CAUSAL * task["development"]
    columns = {name: np.roll(values, shift, 1) for name, values in vars(scenes).items()}
    columns["label"] = label_rules(scenes.present)
    frame = pd.DataFrame({name: list(values) for name, values in columns.items()})
    factors = ShapeFactors()
    return _split(frame, task, [], list(SHAPES), factors.present, factors.without)


def planted(task: dict[str, Any], seed: int) -> TaskData:
    texts = sample_texts(sum(task["rows"].values()), task["theme"], task["p_cor"], seed)
    frame = pd.DataFrame([(text.text, text.label) for text in texts], columns=["text", "label"])
    factors = factors_of({"source": "planted", "theme": task["theme"]})
    labels = list(THEMES[task["theme"]])
    return _split(frame, task, labels, list(factors.names), factors.present, factors.without)


def shortcut(task: dict[str, Any], seed: int, corpus: pd.DataFrame) -> TaskData:
    """Plant a flaw and its decoy in the first words of real texts."""
    flaw = FLAWS["development" if task["development"] else "test"][task["flaw"]]
    patterns = [_whole_words(flaw.texts), _whole_words([flaw.decoy])]
    # Development and test tasks share no text.
    source = corpus.iloc[int(task["development"]) :: 2]
    source["text"] = source["text"].map(lambda text: " ".join(text.split()[:_SHORTCUT_WORDS]))
    # A text that has a planted word of its own would blur the ground truth.
    natural = re.compile("|".join(map(re.escape, (*flaw.texts, flaw.decoy))), re.IGNORECASE)
    source = source[~source["text"].map(natural.search).astype(bool)].drop_duplicates("text")
    if len(source) < (needed := sum(task["rows"].values())):
        raise UnfitDataError(
            f"it needs {needed} texts, and half of the topic data is {len(source)}"
        )
    chance, classes = random.Random(seed), len(task["labels"])
    rows = source.sample(needed, random_state=seed)[["text", "label"]].itertuples(index=False)
    flawed = [flaw.plant(text, label, seed % classes, classes, chance) for text, label in rows]

    def present(frame: pd.DataFrame) -> np.ndarray:
        return np.array([[bool(cue.search(text)) for cue in patterns] for text in frame["text"]])

    def without(frame: pd.DataFrame, factor: int) -> pd.DataFrame:
        kept = (patterns[factor].sub("", text).split() for text in frame["text"])
        return frame.assign(text=list(map(" ".join, kept)))

    frame = pd.DataFrame(flawed, columns=["text", "label"])
    return _split(frame, task, task["labels"], ["shortcut", "decoy"], present, without)


def stand_in(task: dict[str, Any]) -> pd.DataFrame:
    """Generated texts to plant shortcuts in, where the topic data is generated too."""
    texts = sample_texts(3 * sum(task["rows"].values()), task["theme"], 0.5, 0)
    return pd.DataFrame([(text.text, text.label) for text in texts], columns=["text", "label"])


def _whole_words(texts: Sequence[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, texts))})(?!\S)")


def _split(
    frame: pd.DataFrame,
    task: dict[str, Any],
    labels: list[str],
    factors: list[str],
    present: Callable[[pd.DataFrame], np.ndarray],
    without: Callable[[pd.DataFrame, int], pd.DataFrame],
) -> TaskData:
    ends = np.cumsum([0, *(task["rows"][part] for part in PARTS)])
    train, *held = (frame[start:end].reset_index(drop=True) for start, end in pairwise(ends))

    def with_factors(part: pd.DataFrame) -> Rows:
        has = present(part)
        remade = [without(part, factor)[has[:, factor]] for factor in range(len(factors))]
        return Rows(part, has, remade)

    return TaskData(labels, factors, train, *map(with_factors, held))
