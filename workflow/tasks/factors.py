"""The kinds of known factor: which inputs have each one, and those inputs without it."""

import re
from collections.abc import Iterable, Mapping
from typing import Protocol

import numpy as np
import pandas as pd

from toy_data.shapes_drawing import SHAPES


class Factors(Protocol):
    names: list[str]

    def present(self, frame: pd.DataFrame) -> np.ndarray:
        """Return `[rows, factors]` booleans."""

    def without(self, frame: pd.DataFrame, factor: int) -> pd.DataFrame:
        """Return the counterfactual rows, which keep all the other factors."""


class ShapeFactors:
    def __init__(self) -> None:
        self.names = list(SHAPES)

    def present(self, frame: pd.DataFrame) -> np.ndarray:
        return np.stack(frame["present"].tolist())

    def without(self, frame: pd.DataFrame, factor: int) -> pd.DataFrame:
        return frame.assign(present=list(self.present(frame) & (np.arange(len(SHAPES)) != factor)))


class PhraseFactors:
    """Each factor is any of a set of words or phrases, matched between spaces."""

    def __init__(self, phrases: Mapping[str, Iterable[str]]) -> None:
        self.names = list(phrases)
        self._patterns = [
            re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, own))})(?!\S)")
            for own in phrases.values()
        ]

    def present(self, frame: pd.DataFrame) -> np.ndarray:
        found = [[bool(each.search(text)) for each in self._patterns] for text in frame["text"]]
        return np.array(found, dtype=bool)

    def without(self, frame: pd.DataFrame, factor: int) -> pd.DataFrame:
        kept = (self._patterns[factor].sub("", text).split() for text in frame["text"])
        return frame.assign(text=list(map(" ".join, kept)))


class ContextFactors:
    """Each row says which `factor` it has, if any, and what its text is `without` that."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def present(self, frame: pd.DataFrame) -> np.ndarray:
        return np.stack([frame["factor"] == k for k in range(len(self.names))], 1)

    def without(self, frame: pd.DataFrame, factor: int) -> pd.DataFrame:
        has = frame["factor"] == factor
        return frame.assign(
            text=frame["without"].where(has, frame["text"]), factor=frame["factor"].mask(has)
        )
