"""What an explainer returns. docs/formats.md describes each field."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effect:
    """The mean change in the real model's probabilities when a direction is erased."""

    mean: float
    low: float  # the ends of a 95% interval over texts
    high: float


@dataclass(frozen=True, kw_only=True)
class Concept:
    id: int  # its place in the ranking by effect, from 0
    keywords: list[str]
    pushes_toward: str | None
    effect: Effect
    effect_where_present: float
    beats_control: bool
    share: float  # of the texts in which it is present


@dataclass(frozen=True, kw_only=True)
class Presence:
    """A concept in one text."""

    id: int
    score: float
    words: list[int]  # the places in `Explanation.words` that show it most


@dataclass(frozen=True, kw_only=True)
class Explanation:
    row: int  # the text's place in the input, from 0
    text: str
    text_pair: str | None
    prediction: str | list[str]  # a list for a multi-label model
    probabilities: dict[str, float]
    label: str | list[str] | None
    words: list[str]
    scores: list[float]  # higher means more support for the prediction
    concepts: list[Presence]  # those that are present, by id
    cut: bool

    @property
    def wrong(self) -> bool:
        return self.label is not None and self.label != self.prediction
