"""For each kind of network, how a batch of tokens becomes one logit for each class."""

from contextlib import nullcontext
from dataclasses import dataclass
from inspect import Parameter, signature
from itertools import count
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from causalconcept.errors import InputError, first_line, is_out_of_memory
from causalconcept.models.copies import restoring_state
from causalconcept.models.outputs import Output, scores_in
from causalconcept.models.wrappers import base_network, hugging_face_part, text_config
from causalconcept.runtime.batching import Batch
from causalconcept.text.tokens import READ_HERE


@dataclass(frozen=True)
class ForwardAdapter:
    """A Hugging Face sequence classifier."""

    padding: int | None  # None if its config names no token for that
    uses_types: bool = False
    output: Output = Output.LOGITS
    restores_state: bool = False  # whether to undo what a call does to the network
    # Whether texts of different lengths may share a batch.
    pads = True

    def __call__(self, network: Any, batch: Batch) -> Tensor:
        with restoring_state(network) if self.restores_state else nullcontext():
            return self.output.logits(self.scores(network, batch))

    def scores(self, network: Any, batch: Batch) -> Tensor:
        """`[texts, classes]`, as the network gives them."""
        output = network(**self.arguments(network, batch), return_dict=True)
        return scores_in(output, len(batch.mask))

    def arguments(self, network: Any, batch: Batch) -> dict[str, Any]:
        padding = self.padding
        if padding is None:
            # A decoder's head reads the last token that is not padding, so it must end no text.
            last = set(batch.inputs.gather(1, batch.mask.sum(1, keepdim=True) - 1)[:, 0].tolist())
            padding = next(token for token in count() if token not in last)
            text_config(network).pad_token_id = padding
        ids = batch.inputs.masked_fill(~batch.mask, padding)
        arguments = {"input_ids": ids, "attention_mask": batch.mask.long()}
        if self.uses_types and batch.types is not None:
            arguments["token_type_ids"] = batch.types.masked_fill(batch.types == READ_HERE, 0)
        return arguments


@dataclass(frozen=True)
class LabelWordAdapter(ForwardAdapter):
    """A language model, read at its label words."""

    lead: tuple[int, ...] = ()  # what an encoder-decoder has written before the deciding token
    columns: tuple[int, ...] = ()  # where the label words are among the head's outputs
    masked: bool = False  # whether it is read at the prompt's mask, and not at the last token

    def scores(self, network: Any, batch: Batch) -> Tensor:
        mask, arguments = batch.mask, self.arguments(network, batch)
        logits = network(**arguments, **self.decoder_inputs(network, mask), return_dict=True).logits
        if network.config.is_encoder_decoder:
            return logits[:, -1, self.columns]
        places = mask.sum(1) - 1
        if self.masked and batch.types is not None:
            places = (batch.types == READ_HERE).long().argmax(1)
        # Counted from the end, as a tuned prompt adds positions at the start.
        return logits[torch.arange(len(mask)), places - mask.shape[1]][:, self.columns]

    def decoder_inputs(self, network: Any, ids: Tensor) -> dict[str, Tensor]:
        if not network.config.is_encoder_decoder:
            return {}
        start = torch.tensor([decoder_start(network), *self.lead], device=ids.device)
        return {"decoder_input_ids": start.repeat(len(ids), 1)}


class ModuleAdapter(ForwardAdapter):
    """Any module that maps token ids to logits. It may ignore a mask, so it is never padded.

    Its `padding` is the token that its tokenizer fills every text up with, if it does.
    """

    pads = False

    def scores(self, network: Any, batch: Batch) -> Tensor:
        mask = batch.mask
        if self.padding is not None:
            # Between two others, that token is the text's own.
            others = batch.inputs != self.padding
            mask = (others.cumsum(1) > 0) & (others.flip(1).cumsum(1).flip(1) > 0)
        inputs = {"input_ids": batch.inputs, "attention_mask": mask.long()}
        if self.uses_types and batch.types is not None:
            inputs["token_type_ids"] = batch.types
        return call_module(network, inputs)


def call_module(network: Any, inputs: dict[str, Tensor]) -> Tensor:
    """Give a plain module the ids, and whatever else of a tokenizer's `inputs` it asks for."""
    parameters = signature(network.forward).parameters
    ids, mask = inputs["input_ids"], inputs["attention_mask"]
    offered = inputs | {"mask": mask.bool(), "lengths": mask.sum(1).cpu()}
    named = {name: value for name, value in offered.items() if name in parameters}
    if _takes_any_keyword(network):
        named = inputs | named
    first = next(iter(parameters.values()), None)
    by_name = first is not None and (
        first.kind is Parameter.VAR_KEYWORD or "input_ids" in parameters
    )
    if not by_name:
        named.pop("input_ids", None)
    try:
        return scores_in(network(**named) if by_name else network(ids, **named), len(ids))
    except (RuntimeError, IndexError) as error:
        if is_out_of_memory(error):
            raise
        raise InputError(
            f"The model fails on a text of {ids.shape[1]} tokens ({first_line(error)}); "
            "if it needs a certain length, set that with the tokenizer's enable_padding and "
            "enable_truncation."
        ) from error


def is_hugging_face(network: Any) -> bool:
    """Whether it is called as Hugging Face's networks are."""
    base = base_network(network)
    return isinstance(base, PreTrainedModel) and (
        _takes_any_keyword(base) or "return_dict" in signature(base.forward).parameters
    )


def wants_types(network: Any, given: bool | None) -> bool:
    """Whether to pass token types, which its tokenizer has `given`, or not, or has left open."""
    base = base_network(network)
    parameter = signature(base.forward).parameters.get("token_type_ids")
    if parameter is None and not _takes_any_keyword(base):
        return False
    if parameter is not None and parameter.default is Parameter.empty:
        return True
    if given is not None:
        return given
    kinds = getattr(text_config(hugging_face_part(network)), "type_vocab_size", 0) or 0
    return kinds > 1 or (parameter is not None and not is_hugging_face(network))


def classifier_adapter(network: Any, tokenizer: Any, probe: Batch) -> ForwardAdapter:
    """The forward adapter for a benchmark classifier. It sets a missing padding token."""
    config = network.config
    config.use_cache = False
    set_padding(config, tokenizer, probe)
    return ForwardAdapter(config.pad_token_id, wants_types(network, None))


def set_padding(config: Any, tokenizer: Any, probe: Batch) -> None:
    if getattr(config, "pad_token_id", None) is None:
        # A decoder's head reads the last token that is not padding, so take one that ends no text.
        spare = (getattr(tokenizer, f"{name}_token_id", None) for name in ("pad", "eos", "unk"))
        taken = (None, int(probe.inputs[0, probe.mask[0]][-1]))
        config.pad_token_id = next(token for token in (*spare, 0, 1) if token not in taken)


def _takes_any_keyword(network: Any) -> bool:
    parameters = signature(network.forward).parameters.values()
    return any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)


def decoder_start(network: Any) -> int:
    for config in (network.config, network.generation_config):
        if (start := getattr(config, "decoder_start_token_id", None)) is not None:
            return start
    return network.config.pad_token_id
