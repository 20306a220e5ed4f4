"""The result types of an explainer."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effect:
    """The change in the real model's probabilities when a concept or a direction is erased.

    Attributes:
        mean: The absolute change, averaged over classes and texts.
        low: The lower end of its 95% interval over texts.
        high: The upper end.
    """

    mean: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Concept:
    """A feature of the model's activations, with its keywords and its ablation effect.

    Attributes:
        id: Its rank by effect, from 0.
        keywords: Up to ten words, marks or phrases that activate it, best first.
        pushes_toward: The class that erasing it lowers most, or None if it lowers none.
        effect: The effect of erasing it, over all texts.
        effect_where_present: The mean effect on the texts that have it.
        beats_control: Whether its effect is significantly larger than a random direction's.
        share: The fraction of the texts in which it is present, from 0 to 1.
        layer: Where it is. Above the explainer's own layer, it depends on a word's context.
    """

    id: int
    keywords: list[str]
    pushes_toward: str | None
    effect: Effect
    effect_where_present: float
    beats_control: bool
    share: float
    layer: int | str | None = None


@dataclass(frozen=True, kw_only=True)
class Presence:
    """A concept in one text.

    Attributes:
        id: The concept's id.
        score: Its highest score in the text.
        words: The indices in `Explanation.words` of up to four words that activate it most.
    """

    id: int
    score: float
    words: list[int]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The model's prediction for one text, and the words and concepts behind it.

    Attributes:
        row: The text's index in the input, from 0.
        text: The whole text.
        text_pair: The second text of a pair, or None.
        prediction: The predicted class; a list for a multi-label model.
        probabilities: The probability of each class, by name.
        label: The true class or classes, or None if none was given.
        words: The words that the model read.
        scores: One attribution score per word. Higher means more support for the prediction.
        concepts: Those that are present, by id.
        cut: Whether the text was too long, and was truncated.
    """

    row: int
    text: str
    text_pair: str | None
    prediction: str | list[str]
    probabilities: dict[str, float]
    label: str | list[str] | None
    words: list[str]
    scores: list[float]
    concepts: list[Presence]
    cut: bool

    @property
    def wrong(self) -> bool:
        """Whether the text has a label that is not the prediction."""
        return self.label is not None and self.label != self.prediction
