"""Forward adapters: how each kind of network is called to map a `Batch` to logits."""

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
from causalconcept.text.tokens import PROMPT_MASK_TYPE


@dataclass(frozen=True)
class ForwardAdapter:
    """Calls a Hugging Face sequence classifier.

    Attributes:
        padding: The padding token's id, or None if the config has none.
        uses_types: Whether to pass `token_type_ids`.
        output: Whether the network returns logits or probabilities.
        restores_state: Whether to undo the changes that a call makes to the network.
        pads: Whether texts of different lengths may share a batch.
    """

    padding: int | None
    uses_types: bool = False
    output: Output = Output.LOGITS
    restores_state: bool = False
    pads = True

    def __call__(self, network: Any, batch: Batch) -> Tensor:
        with restoring_state(network) if self.restores_state else nullcontext():
            return self.output.logits(self.scores(network, batch))

    def scores(self, network: Any, batch: Batch) -> Tensor:
        """The network's raw outputs, `[texts, classes]`."""
        output = network(**self.arguments(network, batch), return_dict=True)
        return scores_in(output, len(batch.mask))

    def arguments(self, network: Any, batch: Batch) -> dict[str, Any]:
        padding = self.padding
        if padding is None:
            # A decoder pools at the last non-padding token, so pad with one that ends no text.
            last = set(batch.inputs.gather(1, batch.mask.sum(1, keepdim=True) - 1)[:, 0].tolist())
            padding = next(token for token in count() if token not in last)
            text_config(network).pad_token_id = padding
        ids = batch.inputs.masked_fill(~batch.mask, padding)
        arguments = {"input_ids": ids, "attention_mask": batch.mask.long()}
        if self.uses_types and batch.types is not None:
            arguments["token_type_ids"] = batch.types.masked_fill(
                batch.types == PROMPT_MASK_TYPE, 0
            )
        return arguments


@dataclass(frozen=True)
class LabelWordAdapter(ForwardAdapter):
    """Calls a language model, and takes the logits of its label words."""

    lead: tuple[int, ...] = ()  # the decoder's input tokens before the label token
    columns: tuple[int, ...] = ()  # the label tokens' indices in the LM head's output
    masked: bool = False  # whether to read at the prompt's mask token instead of the last token

    def scores(self, network: Any, batch: Batch) -> Tensor:
        mask, arguments = batch.mask, self.arguments(network, batch)
        logits = network(**arguments, **self.decoder_inputs(network, mask), return_dict=True).logits
        if network.config.is_encoder_decoder:
            return logits[:, -1, self.columns]
        positions = mask.sum(1) - 1
        if self.masked and batch.types is not None:
            positions = (batch.types == PROMPT_MASK_TYPE).long().argmax(1)
        # Index from the end, as prompt tuning prepends virtual tokens.
        return logits[torch.arange(len(mask)), positions - mask.shape[1]][:, self.columns]

    def decoder_inputs(self, network: Any, ids: Tensor) -> dict[str, Tensor]:
        if not network.config.is_encoder_decoder:
            return {}
        start = torch.tensor([decoder_start(network), *self.lead], device=ids.device)
        return {"decoder_input_ids": start.repeat(len(ids), 1)}


class ModuleAdapter(ForwardAdapter):
    """Calls any module that maps token ids to logits. It may ignore masks, so batches are unpadded.

    `padding` is set only if the user's tokenizer pads every text to a fixed length.
    """

    pads = False

    def scores(self, network: Any, batch: Batch) -> Tensor:
        mask = batch.mask
        if self.padding is not None:
            # Only the padding tokens at either end are padding.
            others = batch.inputs != self.padding
            mask = (others.cumsum(1) > 0) & (others.flip(1).cumsum(1).flip(1) > 0)
        inputs = {"input_ids": batch.inputs, "attention_mask": mask.long()}
        if self.uses_types and batch.types is not None:
            inputs["token_type_ids"] = batch.types
        return call_module(network, inputs)


def call_module(network: Any, inputs: dict[str, Tensor]) -> Tensor:
    """Call a plain module with the ids and any other tokenizer outputs that its signature takes."""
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
    """Whether a network's `forward` follows the transformers calling convention."""
    base = base_network(network)
    return isinstance(base, PreTrainedModel) and (
        _takes_any_keyword(base) or "return_dict" in signature(base.forward).parameters
    )


def wants_types(network: Any, given: bool | None) -> bool:
    """Whether to pass token types. `given` says if the tokenizer returns them; None is unknown."""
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


def set_padding(config: Any, tokenizer: Any, batch: Batch) -> None:
    """Set `config.pad_token_id` if it is missing.

    Args:
        config: The network's config.
        tokenizer: Its tokenizer, whose special tokens are tried first; or None.
        batch: A dummy batch, which shows the token that texts end with.
    """
    if getattr(config, "pad_token_id", None) is None:
        # A decoder pools at the last non-padding token, so choose one that ends no text.
        spare = (getattr(tokenizer, f"{name}_token_id", None) for name in ("pad", "eos", "unk"))
        taken = (None, int(batch.inputs[0, batch.mask[0]][-1]))
        config.pad_token_id = next(token for token in (*spare, 0, 1) if token not in taken)


def _takes_any_keyword(network: Any) -> bool:
    parameters = signature(network.forward).parameters.values()
    return any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)


def decoder_start(network: Any) -> int:
    """The token id that an encoder-decoder's decoder starts with."""
    for config in (network.config, network.generation_config):
        if (start := getattr(config, "decoder_start_token_id", None)) is not None:
            return start
    return network.config.pad_token_id
