"""Warnings that a model's predictions may be meaningless."""

from collections.abc import Sequence
from statistics import mean

from tokenizers import Encoding

from causalconcept.models.network import NetworkPredictor
from causalconcept.reading.rows import Row

UNTRAINED = (
    "The model's classification head is untrained, so its predictions and these concepts mean "
    "nothing; explain a fine-tuned checkpoint."
)
UNKNOWN = (
    "Most tokens of these texts are unknown to the tokenizer, so the model hardly reads them; "
    "check that the tokenizer is the model's own and suits the texts' language."
)
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 200, 300


def unknown_tokens(predictor: NetworkPredictor, rows: Sequence[Row]) -> list[str]:
    """Give the caution `UNKNOWN` if it holds for a sample of `rows`, or else nothing."""
    sample = rows[:: 1 + len(rows) // _SAMPLED_TEXTS]
    texts = [part.strip()[:_SAMPLED_CHARACTERS] for row in sample for part in row.parts]
    texts = list(filter(None, texts))
    encodings = predictor.encoder.tokenizer.encode_batch(texts, add_special_tokens=False)
    unknown = predictor.tokenizer.unknown_id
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
