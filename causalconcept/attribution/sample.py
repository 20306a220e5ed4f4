"""The activations of a random sample of the user's texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from causalconcept.activations import Activations, collect
from causalconcept.models.batched import check_finite
from causalconcept.models.network import encode_rows
from causalconcept.models.wrapped import WrappedModel
from causalconcept.reading.rows import Row
from causalconcept.runtime.batching import Batch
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
        seed: Seeds the sample.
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
    model, inputs = wrapped.model, _EncodedInputs(encoded, lengths_of(encoded))
    data = collect(model, inputs, find_ignored=model.ignored.in_batch)
    check_finite(data.probabilities)
    if model.hardware.device == "cpu":
        data = replace(data, batch_positions=_CPU_BATCH_POSITIONS)
    return Sample(chosen, encoded, data.to(model.hardware.device))


@dataclass(frozen=True)
class _EncodedInputs:
    encoded: list[Encoded]
    lengths: Tensor

    def batch(self, rows: Tensor) -> Batch:
        return batch_of([self.encoded[row] for row in rows])
