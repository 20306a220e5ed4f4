"""The results of testing cues, swaps and checks. docs/python.md describes their JSON form."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Share:
    """A proportion of texts, with its confidence interval.

    Attributes:
        count: The numerator.
        texts: The denominator.
        rate: `count / texts`, or 0 if there are no texts.
        low: The lower end of the rate's 95% Wilson interval.
        high: The upper end.
    """

    count: int
    texts: int
    rate: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Example:
    """One text, with the model's predictions before and after an edit.

    Attributes:
        row: The text's index in the input, from 0.
        text: The text; a pair is joined by " ‖ ".
        edited: The text after the edit.
        before: The prediction before; a list for a multi-label model.
        after: The prediction after.
        confidence_before: The probability of the first prediction.
        confidence_after: The probability of the second.
    """

    row: int
    text: str
    edited: str
    before: str | list[str]
    after: str | list[str]
    confidence_before: float
    confidence_after: float


@dataclass(frozen=True, kw_only=True)
class ClassFlips:
    """The flips that one kind of edit causes in the texts of one predicted class.

    Attributes:
        label: The class. A multi-label model also has "not LABEL" for each label.
        flips: Its texts whose prediction changes.
        control: Those whose prediction the control edit changes.
    """

    label: str
    flips: Share
    control: Share


@dataclass(frozen=True, kw_only=True)
class Proof:
    """The flips that one kind of edit causes, compared with a control edit of the same texts.

    Attributes:
        flips: The texts whose prediction changes.
        control: Those whose prediction the control edit changes.
        beats_control: Whether the edit changes clearly more (a sign test at 5%).
        shift: The mean rise in the log-odds of the class that the cue pushes toward.
        control_shift: The same for the control edit.
        examples: Up to three of the texts, flipped ones first.
        classes: The flips by predicted class, for every class that was tried.
    """

    flips: Share
    control: Share
    beats_control: bool
    shift: float
    control_shift: float
    examples: list[Example]
    classes: list[ClassFlips]


@dataclass(frozen=True, kw_only=True)
class Cue:
    """A word, phrase or mark that the model relies on, with the evidence from editing texts.

    Attributes:
        texts: Its words, phrases or marks, each as `probe` and `repair` take it.
        kind: "word", "phrase", "mark", "family" (any of its texts) or "together" (all of them).
        pushes_toward: The class whose probability it raises.
        flip_rate: The largest rate of any class in either proof. `explain` tries few texts, and
            pools the classes.
        share: The share of the texts that have it, from 0 to 1.
        position: "start" or "end" if it nearly always stands there, and otherwise None.
        added: Inserting it into texts that lack it and are not predicted to have its class.
        removed: Deleting it from texts that have it and are predicted to have its class.
        similar_words: The words nearest to it in the model's embeddings, if they were tried.
        similar: The flips from inserting those instead; or None.
        misled: The false positive rate for its class among the texts that have it. None without
            labels.
        misled_without: The same among the texts that lack it.
        mistakes: How many more false positives its texts have than that second rate would give.
        concept: The id of the concept that is most often found at its words, or None.
        signs: Sentences on why it may be a shortcut. Empty if no reason was found.
        suspect: Whether the signs are enough for the report to warn of it.
    """

    texts: list[str]
    kind: str
    pushes_toward: str
    flip_rate: float
    share: float
    position: str | None
    added: Proof
    removed: Proof
    similar_words: list[str]
    similar: Share | None
    misled: Share | None
    misled_without: Share | None
    concept: int | None
    signs: list[str]
    mistakes: float | None = None
    suspect: bool = False

    @property
    def beats_control(self) -> bool:
        """Whether either edit changes clearly more predictions than its control."""
        return self.added.beats_control or self.removed.beats_control


@dataclass(frozen=True, kw_only=True)
class Swap:
    """The effect of replacing one word or phrase by another.

    Attributes:
        old: What was replaced.
        new: What took its place.
        pushes_toward: The class that gains most.
        flip_rate: The largest share of any class's edited texts whose prediction changes.
        share: The share of the texts that have `old`, from 0 to 1.
        swapped: The proof, on the texts that have `old` and are not predicted `pushes_toward`.
    """

    old: str
    new: str
    pushes_toward: str
    flip_rate: float
    share: float
    swapped: Proof


@dataclass(frozen=True, kw_only=True)
class Check:
    """The effect of an edit that should change no prediction.

    Attributes:
        name: What `probe` and `repair` call it, such as "padding", "typos" or "religion".
        kind: "length", "form" or "group".
        edit: The worst of its variants, such as "Ending with '!!'". The rest is of that variant.
        texts: The words that stand out in a failed `group` check, and otherwise none.
        pushes_toward: The class that gains most.
        flip_rate: The largest share of any class's edited texts whose prediction changes. `explain`
            tries few texts, and takes the class whose interval has the highest lower end.
        failed: Whether it flips clearly more than its control edit, and mostly one way.
        edited: The proof, on the texts that are not predicted `pushes_toward`.
        gaps: For each word of a `group` check, how much more it raises that class's log-odds than
            words that name no group.
    """

    name: str
    kind: str
    edit: str
    texts: list[str]
    pushes_toward: str
    flip_rate: float
    failed: bool
    edited: Proof
    gaps: dict[str, float]
