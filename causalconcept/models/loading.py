"""The one way from any supported model to a `Predictor`."""

from collections.abc import Sequence
from typing import Any

from causalconcept.errors import InputError, warn
from causalconcept.models.black_boxes import BlackBoxPredictor
from causalconcept.models.caching import CachedPredictor
from causalconcept.models.cautions import UNTRAINED, unknown_tokens
from causalconcept.models.devices import choose_device
from causalconcept.models.network import NetworkPredictor, encode_rows
from causalconcept.models.precision import full_precision
from causalconcept.models.predictor import Predictor
from causalconcept.models.setup import Setup
from causalconcept.models.sources import is_network, open_source
from causalconcept.reading.rows import Row

_PARITY_TEXTS = 200


def load_predictor(
    model: Any,
    rows: Sequence[Row],
    setup: Setup,
    tokenizer: Any = None,
    device: str | None = None,
    trust_remote_code: bool = False,
    batch_size: int | None = None,
) -> Predictor:
    """Turn a user's model into a `Predictor`, without splitting it.

    Args:
        model: A hub id, a folder, a transformers or PEFT model, a pipeline, a `CrossEncoder`, a
            torch module, a fitted scikit-learn pipeline, or a function from texts to probabilities.
        rows: The user's texts. A network must pass the parity check on them.
        setup: The user's options.
        tokenizer: A network's tokenizer, or None for the one that comes with it.
        device: "cpu", "cuda" or "cuda:N", or None for a GPU if there is one.
        trust_remote_code: Whether a checkpoint may run its own code.
        batch_size: Texts in one batch of a network.

    Raises:
        InputError: If the model cannot be loaded, or its own outputs cannot be reproduced.
    """
    if not is_network(model):
        # A call may cost money.
        cached = CachedPredictor(black_box := BlackBoxPredictor(model, rows[0].parts, setup))
        cached.remember([rows[0].parts], black_box.first)
        return cached
    with full_precision():
        device = choose_device(device)
        source = open_source(model, tokenizer, setup, trust_remote_code)
        if source.refusal:
            raise InputError(source.refusal)
        if source.incomplete:
            raise InputError(
                f"{source.name} has no classification head, so its predictions would be random; "
                "give a fine-tuned checkpoint."
            )
        predictor = NetworkPredictor(source, setup, device, batch_size)
        checked = rows[:_PARITY_TEXTS]
        predictor.check([row.parts for row in checked], encode_rows(predictor, checked))
    for caution in [UNTRAINED] * predictor.untrained + unknown_tokens(predictor, rows):
        warn(caution)
    return predictor
