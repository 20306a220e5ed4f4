"""Warnings that a model's predictions may be meaningless."""

from collections.abc import Sequence
from statistics import mean

from tokenizers import Encoding

from causalconcept.models.network import NetworkPredictor
from causalconcept.reading.rows import Row

UNTRAINED = (
    "The model's classification head is untrained, so its predictions and any analysis of them "
    "mean nothing; use a fine-tuned checkpoint."
)
UNKNOWN = (
    "Most tokens of these texts are unknown to the tokenizer, so the model hardly reads them; "
    "check that the tokenizer is the model's own and suits the texts' language."
)
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 200, 300


def unknown_tokens(predictor: NetworkPredictor, rows: Sequence[Row]) -> list[str]:
    """Return `[UNKNOWN]` if most of the texts is out of vocabulary, and otherwise `[]`.

    Args:
        predictor: The model whose tokenizer to check.
        rows: The texts. Only a sample is tokenized.
    """
    sample = rows[:: 1 + len(rows) // _SAMPLED_TEXTS]
    texts = [part.strip()[:_SAMPLED_CHARACTERS] for row in sample for part in row.parts]
    texts = list(filter(None, texts))
    encodings = predictor.encoder.tokenizer.encode_batch(texts, add_special_tokens=False)
    unknown = predictor.tokenizer.unknown_id
    shares = [_unknown_share(*both, unknown) for both in zip(texts, encodings, strict=True)]
    return [UNKNOWN] if shares and mean(shares) > 0.5 else []


def _unknown_share(text: str, encoding: Encoding, unknown: int | None) -> float:
    """The share of unknown tokens, or of the characters that no known token covers if larger.

    One unknown token can stand for a whole sentence, and some tokenizers drop unknown characters.
    """
    columns = zip(encoding.ids, encoding.offsets, encoding.sequence_ids, strict=True)
    tokens = [(token, span) for token, span, sequence in columns if sequence is not None]
    known = [span for token, span in tokens if token != unknown]
    covered = {index for span in known for index in range(*span)}
    uncovered = [index not in covered for index, letter in enumerate(text) if not letter.isspace()]
    return max(mean(uncovered), 1 - len(known) / max(1, len(tokens)))
