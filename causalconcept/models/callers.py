"""For each kind of network, how a batch of tokens becomes one logit for each class."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from causalconcept.errors import InputError, first_line
from causalconcept.models.split import Batch


@dataclass(frozen=True)
class ClassifierCaller:
    """A Hugging Face sequence classifier."""

    padding: int
    uses_types: bool = False
    # Whether texts of different lengths may share a batch.
    pads = True

    def __call__(self, network: Any, batch: Batch) -> Tensor:
        types = {"token_type_ids": batch.types} if self.uses_types else {}
        return _logits(network(**self.arguments(batch), **types))

    def arguments(self, batch: Batch) -> dict[str, Any]:
        ids = batch.inputs.masked_fill(~batch.mask, self.padding)
        return {"input_ids": ids, "attention_mask": batch.mask.long(), "return_dict": True}


@dataclass(frozen=True)
class LabelWordCaller(ClassifierCaller):
    """A language model, once `keep_label_words` has cut its head down."""

    lead: tuple[int, ...] = ()  # what an encoder-decoder has written before the deciding token

    def __call__(self, network: Any, batch: Batch) -> Tensor:
        config, tokens, mask = network.config, batch.inputs, batch.mask
        if not config.is_encoder_decoder:
            logits = network(**self.arguments(batch)).logits
            return logits[torch.arange(len(mask)), mask.sum(1) - 1]
        start = tokens.new_tensor([_decoder_start(network), *self.lead]).repeat(len(mask), 1)
        return network(**self.arguments(batch), decoder_input_ids=start).logits[:, -1]


class ModuleCaller(ClassifierCaller):
    """Any module that maps token ids to logits. It may ignore a mask, so it is never padded."""

    pads = False

    def __call__(self, network: Any, batch: Batch) -> Tensor:
        names = inspect.signature(network.forward).parameters
        offered = {
            "attention_mask": batch.mask.long(),
            "mask": batch.mask,
            "lengths": batch.mask.sum(1).cpu(),
            "token_type_ids": batch.types,
        }
        wanted = {name: value for name, value in offered.items() if name in names}
        try:
            return _logits(network(batch.inputs, **wanted))
        except (RuntimeError, IndexError) as error:
            raise InputError(
                f"The model fails on a text of {batch.mask.shape[1]} tokens ({first_line(error)}); "
                "if it needs a certain length, set that with the tokenizer's enable_padding and "
                "enable_truncation."
            ) from error


def classifier_caller(network: Any, tokenizer: Any, probe: Batch) -> ClassifierCaller:
    """The caller for a Hugging Face network, whose config gets a padding token if it has none."""
    config = network.config
    config.use_cache = False
    set_padding(config, tokenizer, probe)
    accepts_types = "token_type_ids" in inspect.signature(network.forward).parameters
    has_types = getattr(config, "type_vocab_size", 0) > 1
    return ClassifierCaller(config.pad_token_id, accepts_types and has_types)


def set_padding(config: Any, tokenizer: Any, probe: Batch) -> None:
    if getattr(config, "pad_token_id", None) is None:
        # A decoder's head reads the last token that is not padding, so take one that ends no text.
        spare = (getattr(tokenizer, f"{name}_token_id", None) for name in ("pad", "eos", "unk"))
        taken = (None, int(probe.inputs[0, probe.mask[0]][-1]))
        config.pad_token_id = next(token for token in (*spare, 0, 1) if token not in taken)


def _logits(output: Any) -> Tensor:
    if isinstance(output, dict):
        output = output["logits"]
    logits = output[0] if isinstance(output, tuple | list) else output
    return logits[:, None] if logits.ndim == 1 else logits


def _decoder_start(network: Any) -> int:
    for config in (network.config, network.generation_config):
        if (start := getattr(config, "decoder_start_token_id", None)) is not None:
            return start
    return network.config.pad_token_id
