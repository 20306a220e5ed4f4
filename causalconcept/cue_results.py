"""What editing texts shows. docs/python.md describes each field."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Share:
    """So many of some texts.

    Attributes:
        count: How many.
        texts: Of how many.
        rate: The one divided by the other; 0 if there are no texts.
        low: The lower end of the rate's 95% interval (Wilson's).
        high: The upper end.
    """

    count: int
    texts: int
    rate: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Example:
    """One text, and what the model says before and after a change.

    Attributes:
        row: The text's place in the input, from 0.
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
    """What one kind of edit does to the texts of one predicted class.

    Attributes:
        label: The class. A multi-label model also has "not LABEL" for each label.
        flips: Its texts whose prediction changes.
        control: Those whose prediction the harmless edit changes.
    """

    label: str
    flips: Share
    control: Share


@dataclass(frozen=True, kw_only=True)
class Proof:
    """What one kind of edit does to the predictions, beside a harmless edit of the same texts.

    Attributes:
        flips: The texts whose prediction changes.
        control: Those whose prediction the harmless edit changes.
        beats_control: Whether the edit changes clearly more (a sign test at 5%).
        shift: The mean rise in the log-odds of the class that the cue pushes toward.
        control_shift: The same for the harmless edit.
        examples: Up to three of the texts, those that flip first.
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
    """Something in the text that the model relies on, with its proof.

    Attributes:
        texts: Its words, phrases or marks, each as `probe` and `repair` take it.
        kind: "word", "phrase", "mark", "family" (any of its texts) or "together" (all of them).
        pushes_toward: The class that it speaks for.
        flip_rate: The largest rate of any class in either proof. `explain` tries few texts, and
            pools the classes.
        share: The share of the texts that have it, from 0 to 1.
        position: "start" or "end" if it nearly always stands there, and otherwise None.
        added: Putting it into texts that lack it and are not predicted to have its class.
        removed: Taking it out of texts that have it and are predicted to have its class.
        similar_words: The words nearest to it in the model's embeddings, if they were tried.
        similar: The flips from putting those in, in its place; or None.
        misled: Of the texts that have it and are labelled otherwise, those that are predicted to
            have its class. None without labels.
        misled_without: The same among the texts that lack it.
        concept: The id of the concept that is most often found at its words, or None.
        signs: Sentences on why it may be a shortcut. Empty if no reason was found.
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

    @property
    def beats_control(self) -> bool:
        """Whether either edit changes clearly more predictions than its control."""
        return self.added.beats_control or self.removed.beats_control


@dataclass(frozen=True, kw_only=True)
class Swap:
    """What replacing one text by another does.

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
