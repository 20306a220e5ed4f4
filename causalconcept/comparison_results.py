"""The results of comparing two models. docs/python.md describes their JSON form."""

from dataclasses import dataclass

from causalconcept.cue_results import Share


@dataclass(frozen=True, kw_only=True)
class Change:
    """One measure of both models, on the same texts.

    Attributes:
        measure: "accuracy", "recall" or "false_positive_rate".
        label: The class, or None for accuracy.
        before: The first model's value.
        after: The second model's.
        low: The lower end of the paired 95% interval of their difference, after minus before.
        high: The upper end.
    """

    measure: str
    label: str | None
    before: Share
    after: Share
    low: float
    high: float

    @property
    def drop(self) -> float:
        """How much worse the second model is, as a share. A rise in false positives is a drop."""
        rise = self.after.rate - self.before.rate
        return round(rise if self.measure == "false_positive_rate" else -rise, 6)

    @property
    def significant(self) -> bool:
        """Whether the interval excludes 0."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True, kw_only=True)
class Group:
    """The texts that have one value in one column, or all the texts.

    Attributes:
        column: The column's name, or None for all the texts.
        value: Its value, which is empty where a text has none.
        agreement: The texts on which the models predict the same.
        changes: Accuracy, and each class's recall and false positive rate. Empty without labels.
    """

    column: str | None
    value: str | None
    agreement: Share
    changes: list[Change]

    @property
    def name(self) -> str:
        """The group in a few words."""
        return "all texts" if self.column is None else f"{self.column}: {self.value or '(none)'}"


@dataclass(frozen=True, kw_only=True)
class WorstGroup:
    """The class and group in which a model has the lowest recall.

    Attributes:
        column: As in `Group`.
        value: As in `Group`.
        label: The class.
        recall: The model's recall there.
    """

    column: str | None
    value: str | None
    label: str
    recall: Share


@dataclass(frozen=True, kw_only=True)
class ChangedText:
    """A text on which the models disagree.

    Attributes:
        row: Its index in the input, from 0.
        text: The text; a pair is joined by " ‖ ".
        label: Its true class or classes, or None.
        before: The first model's prediction; a list for a multi-label model.
        after: The second model's.
    """

    row: int
    text: str
    label: str | list[str] | None
    before: str | list[str]
    after: str | list[str]
