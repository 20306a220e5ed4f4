"""The user's options for running a model as a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalconcept.errors import InputError
from causalconcept.text.tokens import PLACEHOLDERS


@dataclass(frozen=True)
class Setup:
    """The model options of `Explainer.fit`. Loading the model fills in those that are None.

    Explainers store these fields by name.

    Attributes:
        layer: Where to split the network. Only a split model uses it.
        max_length: The length limit, in tokens.
        pair: Whether each input is a pair of texts.
        prompt: A template with `{text}`, and `{text_pair}` for pairs.
        label_words: For a language model, the word that it answers with for each class.
        label_names: A name for each class.
        multi_label: Whether a text can have several classes.
    """

    layer: int | str | None = None
    max_length: int | None = None
    pair: bool = False
    prompt: str | None = None
    label_words: tuple[str, ...] | None = None
    label_names: tuple[str, ...] | None = None
    multi_label: bool | None = None

    def check_prompt(self) -> None:
        """Refuse label words without a prompt, and a prompt without its placeholders."""
        if self.label_words is not None and (self.prompt is None or len(self.label_words) < 2):
            raise InputError(
                "A language model needs a prompt and two or more label words; give a prompt such "
                "as 'Review: {text} Sentiment:' and a word for each class."
            )
        wanted = [1, int(self.pair)]
        if self.prompt is not None and list(map(self.prompt.count, PLACEHOLDERS)) != wanted:
            names = " and ".join(PLACEHOLDERS[: sum(wanted)])
            raise InputError(
                f"The prompt does not say where the text goes; put {names} in it once."
            )


def word_list(names: Sequence[str] | None) -> tuple[str, ...] | None:
    """Convert label words or label names to a tuple, and refuse a bare string.

    Args:
        names: One for each class, or None.
    """
    if isinstance(names, str):
        raise InputError(f"'{names}' is one string; give a list with a word for each class.")
    return None if names is None else tuple(map(str, names))
