"""The one long DataFrame of measures, which every table of numbers queries."""

from collections.abc import Iterable, Iterator
from statistics import mean
from typing import Any, Self

import pandas as pd

Row = dict[str, Any]
KEYS = ["experiment", "dataset", "model", "layer", "method", "n_concepts", "seed", "measure"]
# `low` and `high` end a 95% interval, and `note` is a reason, as for a failure. Only the keys and
# the value of the rows that are `exported` go into measures.csv.
_EMPTY = dict.fromkeys([*KEYS, "value", "low", "high", "note"]) | {"exported": True}


class Measures:
    """A selection of rows. A mean over seeds has no seed, and a classifier's value no method."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        return cls(pd.DataFrame([_EMPTY | row for row in rows], columns=[*_EMPTY], dtype=object))

    def __add__(self, other: Self) -> Self:
        return type(self)(pd.concat([self.frame, other.frame], ignore_index=True))

    def __len__(self) -> int:
        return len(self.frame)

    def where(self, **wanted: Any) -> Self:
        """Keep the rows in which each column has this value, or one of this list or tuple."""
        frame = self.frame
        for column, value in wanted.items():
            frame = frame[frame[column].isin(value if isinstance(value, list | tuple) else [value])]
        return type(self)(frame)

    def groups(self, *columns: str) -> Iterator[Self]:
        """Split by these columns, in the order of the rows. Rows that lack one are left out."""
        return (type(self)(group) for _, group in self.frame.groupby([*columns], sort=False))

    def key(self, column: str) -> Any:
        """Return a column of the first row that has it."""
        return next(iter(self.frame[column].dropna()), None)

    def by(self, *columns: str, column: str = "value") -> pd.Series:
        """Return a column, indexed by others."""
        return self.frame.set_index([*columns])[column]

    def values(self, measure: str) -> list[Any]:
        return self.where(measure=measure).frame["value"].tolist()

    def value(self, measure: str) -> Any:
        """Return a measure's first value, or None if it was not measured."""
        return next(iter(self.values(measure)), None)

    def mean(self, measure: str) -> float | None:
        return mean(values) if (values := self.values(measure)) else None

    def notes(self, *measures: str) -> list[str]:
        return self.where(measure=measures).frame["note"].dropna().tolist()

    def csv(self) -> str:
        """Return measures.csv. Of two rows with the same keys, the earlier counts."""
        frame = self.where(exported=True).frame[[*KEYS, "value"]].astype({"value": float})
        return frame.drop_duplicates(KEYS).to_csv(index=False, lineterminator="\n")


def with_interval(estimate: list[float] | float | None) -> Row:
    """Return the columns for a value, or for a value and the ends of its interval."""
    if isinstance(estimate, list):
        return dict(zip(("value", "low", "high"), estimate, strict=True))
    return {"value": estimate}
