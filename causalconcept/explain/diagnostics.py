"""Diagnostics: the cautions that say when an explanation is unreliable."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from causalconcept.models.split import Task
from causalconcept.results import Concept

MISREAD = (
    "The release that fitted this explainer did not run the model as its owner does, so the stored "
    "concepts and effects may be wrong; fit a new explainer."
)
ENOUGH_TEXTS = 200
SMALL_EFFECT = 0.01


def find_cautions(concepts: Sequence[Concept], probabilities: Tensor, task: Task) -> Iterator[str]:
    """Yield a caution for each weakness of the ranked `concepts` or of the sample's predictions."""
    if not any(concept.beats_control for concept in concepts):
        yield (
            "No concept has a clearly larger effect than random directions, so these concepts do "
            "not show what the model relies on; try another layer or more texts."
        )
    elif concepts[0].effect.mean < SMALL_EFFECT:
        yield (
            f"Erasing any one concept changes the probabilities by less than {SMALL_EFFECT} on "
            "average, so the model relies mostly on other things; try another layer."
        )
    predicted = task.predict(probabilities)
    if (predicted == predicted[0]).all():
        yield (
            "The model predicts the same for every text that the concepts were fitted on, so they "
            "say little about how it tells classes apart; add texts of the other classes."
        )
    if len(probabilities) < ENOUGH_TEXTS:
        yield (
            f"The concepts rest on only {len(probabilities)} texts and may change with the seed; "
            f"use {ENOUGH_TEXTS} or more."
        )
