"""Saying plainly when an explanation is weak."""

from collections.abc import Iterator, Sequence
from statistics import mean

from tokenizers import Encoding
from torch import Tensor

from causalconcept.models.split import Task
from causalconcept.models.wrapped import WrappedModel
from causalconcept.reading.rows import Row
from causalconcept.results import Concept

UNTRAINED = (
    "The model's classification head is untrained, so its predictions and these concepts mean "
    "nothing; explain a fine-tuned checkpoint."
)
MISREAD = (
    "The release that fitted this explainer did not run the model as its owner does, so the stored "
    "concepts and effects may be wrong; fit a new explainer."
)
UNKNOWN = (
    "Most tokens of these texts are unknown to the tokenizer, so the model hardly reads them; "
    "check that the tokenizer is the model's own and suits the texts' language."
)
ENOUGH_TEXTS = 200
SMALL_EFFECT = 0.01
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 200, 300


def unknown_tokens(wrapped: WrappedModel, rows: Sequence[Row]) -> list[str]:
    """Give the caution `UNKNOWN` if it holds for a sample of `rows`, or else nothing."""
    sample = rows[:: 1 + len(rows) // _SAMPLED_TEXTS]
    texts = [part.strip()[:_SAMPLED_CHARACTERS] for row in sample for part in row.parts]
    texts = list(filter(None, texts))
    encodings = wrapped.encoder.tokenizer.encode_batch(texts, add_special_tokens=False)
    unknown = wrapped.judge.tokenizer.unknown_id
    shares = [_unknown_share(*both, unknown) for both in zip(texts, encodings, strict=True)]
    return [UNKNOWN] if shares and mean(shares) > 0.5 else []


def _unknown_share(text: str, encoding: Encoding, unknown: int | None) -> float:
    """Characters count too, as one token may stand for a whole unknown sentence, or none for it."""
    found = zip(encoding.ids, encoding.offsets, encoding.sequence_ids, strict=True)
    tokens = [(token, span) for token, span, sequence in found if sequence is not None]
    known = [span for token, span in tokens if token != unknown]
    read = {place for span in known for place in range(*span)}
    unread = [place not in read for place, letter in enumerate(text) if not letter.isspace()]
    return max(mean(unread), 1 - len(known) / max(1, len(tokens)))


def find_cautions(concepts: Sequence[Concept], probabilities: Tensor, task: Task) -> Iterator[str]:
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
