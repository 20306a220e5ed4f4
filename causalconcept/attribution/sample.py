"""The activations of a random sample of the user's texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.models.batched import check_finite
from causalconcept.models.network import encode_rows
from causalconcept.models.wrapped import WrappedModel
from causalconcept.reading.rows import Row
from causalconcept.runtime.batching import each_batch, sorted_batches
from causalconcept.runtime.progress import progress
from causalconcept.text.tokens import Encoded, batch_of, lengths_of

SAMPLE_TOKENS = 100_000
# Effects are measured on this many texts, so a sample has at least as many.
EFFECT_TEXTS = 200
_ENCODED_AT_ONCE = 100
# On a CPU, smaller batches waste less on padding.
_CPU_BATCH_POSITIONS = 1024


@dataclass(frozen=True)
class Sample:
    """The texts that concepts are fitted on, in random order."""

    rows: list[Row]
    encoded: list[Encoded]
    activations: Activations


def draw_sample(wrapped: WrappedModel, rows: Sequence[Row], seed: int) -> Sample:
    """Run the parity check and φ on a random sample of about `SAMPLE_TOKENS` tokens.

    It ignores the user's batch size, as clustering would magnify the rounding differences.

    Args:
        wrapped: The split model.
        rows: The texts to sample from.
        seed: For the sample.
    """
    order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))
    chosen: list[Row] = []
    encoded: list[Encoded] = []
    tokens = 0
    for part in order.split(_ENCODED_AT_ONCE):
        if tokens >= SAMPLE_TOKENS and len(chosen) >= EFFECT_TEXTS:
            break
        chosen += (more := [rows[index] for index in part.tolist()])
        encoded += (new := encode_rows(wrapped, more))
        tokens += int(lengths_of(new).sum())
    wrapped.check([row.parts for row in chosen], encoded)
    return Sample(chosen, encoded, _activations(wrapped, encoded))


def _activations(wrapped: WrappedModel, encoded: list[Encoded]) -> Activations:
    model, lengths = wrapped.model, lengths_of(encoded)
    batches = sorted_batches(lengths)
    lengths = torch.ones_like(lengths) if model.pooled else lengths
    starts, values, probabilities = lengths.cumsum(0) - lengths, torch.empty(0), []
    ignored = torch.zeros(int(lengths.sum()), dtype=torch.bool)

    def forward(rows: Tensor) -> list[Tensor]:
        batch = batch_of([encoded[row] for row in rows]).to(model.hardware.device)
        hidden = model.phi(batch)
        found = (*hidden, model.ignored.in_batch(hidden, batch), model.head(hidden))
        return [tensor.cpu() for tensor in found]

    shown = progress(batches, "reading the texts")
    for rows, (found, mask, skipped, outputs) in each_batch(shown, forward):
        if not len(values):
            values = torch.empty(int(lengths.sum()), found.shape[-1])
        places = (starts[rows, None] + torch.arange(mask.shape[1]))[mask]
        values[places], ignored[places] = found[mask], skipped[mask]
        probabilities.append(outputs)
    in_order = check_finite(torch.cat(probabilities)[torch.cat(batches).argsort()])
    tokens = torch.cat([text.tokens for text in encoded]) if model.keeps_tokens else None
    data = Activations(values, starts, lengths, in_order, ignored, tokens)
    if model.hardware.device == "cpu":
        data = replace(data, batch_positions=_CPU_BATCH_POSITIONS)
    return data.to(model.hardware.device)
