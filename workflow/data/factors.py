"""The known factors of a data set: which inputs have each, and those inputs without it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from toy_data.planted_text import THEMES
from toy_data.shapes_drawing import SHAPES


class ShapeFactors:
    names = tuple(SHAPES)

    def present(self, frame: pd.DataFrame) -> np.ndarray:
        return np.stack(frame["present"].tolist())

    def without(self, frame: pd.DataFrame, factor: int) -> pd.DataFrame:
        return frame.assign(present=list(self.present(frame) & (np.arange(len(SHAPES)) != factor)))


@dataclass(frozen=True)
class WordFactors:
    names: tuple[str, ...]
    groups: tuple[set[str], ...]

    def present(self, frame: pd.DataFrame) -> np.ndarray:
        words = [text.split() for text in frame["text"]]
        return np.array([[not group.isdisjoint(text) for group in self.groups] for text in words])

    def without(self, frame: pd.DataFrame, factor: int) -> pd.DataFrame:
        def remove(text: str) -> str:
            return " ".join(word for word in text.split() if word not in self.groups[factor])

        return frame.assign(text=frame["text"].map(remove))


def factors_of(dataset: dict[str, Any]) -> ShapeFactors | WordFactors:
    if dataset["source"] == "shapes":
        return ShapeFactors()
    if dataset["source"] == "shortcut":
        return WordFactors(("shortcut", "decoy"), ({dataset["word"]}, {dataset["decoy"]}))
    groups = {
        f"{label} {kind}": set(words[index].split())
        for index, kind in enumerate(("topic", "companion"))
        for label, words in THEMES[dataset["theme"]].items()
    }
    return WordFactors(tuple(groups), tuple(groups.values()))
