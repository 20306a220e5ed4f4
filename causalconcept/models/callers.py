"""For each kind of network, how a batch of tokens becomes one logit for each class."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from causalconcept.errors import InputError
from causalconcept.models.split import Batch


@dataclass(frozen=True)
class ClassifierCaller:
    """A Hugging Face sequence classifier."""

    padding: int
    uses_types: bool = False
    # Whether texts of different lengths may share a batch.
    pads = True

    def __call__(self, network: Any, batch: Batch) -> Tensor:
        types = {"token_type_ids": batch.inputs[..., 1]} if self.uses_types else {}
        return network(**self.arguments(batch), **types).logits

    def arguments(self, batch: Batch) -> dict[str, Any]:
        ids = batch.inputs[..., 0].masked_fill(~batch.mask, self.padding)
        return {"input_ids": ids, "attention_mask": batch.mask.long(), "return_dict": True}


class LabelWordCaller(ClassifierCaller):
    """A language model, once `keep_label_words` has cut its head down."""

    def __call__(self, network: Any, batch: Batch) -> Tensor:
        config, (tokens, mask) = network.config, batch
        if not config.is_encoder_decoder:
            logits = network(**self.arguments(batch)).logits
            return logits[torch.arange(len(mask)), mask.sum(1) - 1]
        start = tokens.new_full((len(mask), 1), decoder_start(network))
        return network(**self.arguments(batch), decoder_input_ids=start).logits[:, 0]


class ModuleCaller(ClassifierCaller):
    """Any module that maps token ids to logits. It may ignore a mask, so it is never padded."""

    pads = False

    def __call__(self, network: Any, batch: Batch) -> Tensor:
        names = inspect.signature(network.forward).parameters
        offered = {
            "attention_mask": batch.mask.long(),
            "mask": batch.mask,
            "lengths": batch.mask.sum(1).cpu(),
            "token_type_ids": batch.inputs[..., 1],
        }
        wanted = {name: value for name, value in offered.items() if name in names}
        output = network(batch.inputs[..., 0], **wanted)
        if isinstance(output, dict):
            output = output["logits"]
        logits = output[0] if isinstance(output, tuple | list) else output
        return logits[:, None] if logits.ndim == 1 else logits


def decoder_start(network: Any) -> int:
    for config in (network.config, network.generation_config):
        if (start := getattr(config, "decoder_start_token_id", None)) is not None:
            return start
    return network.config.pad_token_id


def keep_label_words(network: Any, tokenizer: Tokenizer, words: tuple[str, ...]) -> None:
    """Cut the vocabulary's head down to each word's first token."""
    # A decoder continues the prompt after a space, while T5 starts a text of its own.
    space = "" if network.config.is_encoder_decoder else " "
    tokens = [_first_token(tokenizer, space + word.strip()) for word in words]
    if clashing := [word for word, one in zip(words, tokens, strict=True) if tokens.count(one) > 1]:
        raise InputError(
            f"The label words {' and '.join(clashing)} start with the same token; choose others."
        )
    whole = network.get_output_embeddings()
    head = nn.Linear(whole.in_features, len(tokens), whole.bias is not None, device="meta")
    for name, value in whole.named_parameters():
        setattr(head, name, nn.Parameter(value[tokens], requires_grad=False))
    network.set_output_embeddings(head)
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = network.final_logits_bias[:, tokens]


def _first_token(tokenizer: Tokenizer, word: str) -> int:
    for token in tokenizer.encode(word, add_special_tokens=False).ids:
        if tokenizer.decode([token]).strip():
            return token
    raise InputError(f"The model has no token for the label word '{word.strip()}'; choose another.")
