"""What `probe` and `repair` do with their arguments before any edit."""

import random
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from torch import nn
from transformers import PreTrainedModel

from causalconcept.errors import InputError, warn
from causalconcept.explain.diagnostics import UNTRAINED, unknown_tokens
from causalconcept.explain.fitting import encode_rows
from causalconcept.models.cross_encoders import is_cross_encoder
from causalconcept.models.holders import hugging_face_part
from causalconcept.models.precision import full_precision
from causalconcept.models.wrapped import Model, Setup, WrappedModel, wrap_model
from causalconcept.reading.labels import match_labels
from causalconcept.reading.rows import Parts, Row, number_rows

_CHECKED_TEXTS = 200


def is_network(model: Any) -> bool:
    pipelines = sys.modules.get("transformers.pipelines")
    kinds = (str, PathLike, nn.Module, *([pipelines.Pipeline] if pipelines else []))
    return isinstance(model, kinds) or is_cross_encoder(model)


@full_precision()
def wrap_checked(
    model: Model,
    tokenizer: Any,
    setup: Setup,
    rows: Sequence[Row],
    device: str | None,
    trust_remote_code: bool,
) -> WrappedModel:
    """Wrap a network, and make sure that it gives its own answers on texts like these."""
    if isinstance(model, nn.Module) and not isinstance(hugging_face_part(model), PreTrainedModel):
        # Only its output is needed, so any layer will do.
        tables = (name for name, own in model.named_modules() if isinstance(own, nn.Embedding))
        setup = replace(setup, layer=next(tables, None))
    wrapped = wrap_model(model, tokenizer, setup, device, trust_remote_code)
    if wrapped.random_head:
        raise InputError(
            f"{wrapped.name} has no classification head, so its predictions would be random; give "
            "a fine-tuned checkpoint."
        )
    some = rows[:_CHECKED_TEXTS]
    wrapped.check([row.parts for row in some], encode_rows(wrapped, some))
    for caution in [UNTRAINED] * wrapped.untrained + unknown_tokens(wrapped, rows):
        warn(caution)
    return wrapped


def shuffled_rows(parts: Sequence[Parts], seed: int) -> list[Row]:
    """A repeated text is no further evidence, and is kept once."""
    rows = number_rows(parts, None)
    return list({row.parts: row for row in random.Random(seed).sample(rows, len(rows))}.values())


def with_labels(
    rows: Sequence[Row],
    parts: Sequence[Parts],
    labels: Iterable[Any] | None,
    classes: Sequence[str],
    multi_label: bool,
) -> list[Row]:
    matched = None if labels is None else match_labels(labels, classes, multi_label)
    labelled = {row.number: row for row in number_rows(parts, matched)}
    return [labelled[row.number] for row in rows]
