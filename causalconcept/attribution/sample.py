"""The activations of a random sample of the user's texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from causalconcept.activations import Activations, collect
from causalconcept.concepts.sensitivity import with_attributions
from causalconcept.errors import InputError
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

    def attributions(self, row: int) -> Tensor:
        """Return one text's part of `attribute_tokens`, which is 0 at a pooled layer.

        Args:
            row: Its index in the sample.
        """
        data, length = self.activations, len(self.encoded[row].tokens)
        if data.tokens is None or data.attributions is None:
            return torch.zeros(length, 2)
        return data.attributions[data.starts[row] :][:length]


def draw_sample(wrapped: WrappedModel, rows: Sequence[Row], seed: int) -> Sample:
    """Run the parity check, the model and its gradient on a sample of about `SAMPLE_TOKENS` tokens.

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
    data = collect(model, inputs)
    check_finite(data.probabilities)
    if model.hardware.device == "cpu":
        data = replace(data, batch_positions=_CPU_BATCH_POSITIONS)
    _check_gradient(wrapped, data := data.to(model.hardware.device))
    return Sample(chosen, encoded, with_attributions(data, model.head))


@torch.enable_grad()
def _check_gradient(wrapped: WrappedModel, data: Activations) -> None:
    hidden = data.batch(data.lengths.argmin()[None])
    values = hidden.values.requires_grad_()
    total = wrapped.model.head.logits(hidden.with_values(values)).sum()
    # A quantized layer's output has `requires_grad`, but passes no gradient back.
    if not total.requires_grad or torch.autograd.grad(total, values, allow_unused=True)[0] is None:
        raise InputError(
            f"No gradient leads from the model's output back to the layer {wrapped.setup.layer!r}, "
            "as under no_grad, detach or quantising; choose a layer above that."
        )


@dataclass(frozen=True)
class _EncodedInputs:
    encoded: list[Encoded]
    lengths: Tensor

    def batch(self, rows: Tensor) -> Batch:
        return batch_of([self.encoded[row] for row in rows])
