"""The model to be explained: a user's network, split, with its tokenizer and its labels."""

import os
from dataclasses import dataclass, replace
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import PreTrainedModel

from causalconcept.errors import InputError
from causalconcept.models import callers, pretrained
from causalconcept.models.copies import fingerprint, own_copy
from causalconcept.models.devices import choose_device
from causalconcept.models.encoding import PLACEHOLDERS, TextEncoder, batch_of
from causalconcept.models.label_words import keep_label_words, label_tokens
from causalconcept.models.spared import find_spared
from causalconcept.models.split import Task
from causalconcept.models.tapped import TappedModel, split_at
from causalconcept.models.taps import default_layer, find_tap
from causalconcept.runtime.hardware import Hardware

Model = str | os.PathLike[str] | nn.Module
DEFAULT_MAX_LENGTH = 512


@dataclass(frozen=True)
class Setup:
    """How a network is read as a classifier. `open_subject` fills in what is None."""

    layer: int | str | None = None
    max_length: int | None = None
    pair: bool = False
    prompt: str | None = None
    label_words: tuple[str, ...] | None = None
    label_names: tuple[str, ...] | None = None
    multi_label: bool | None = None


@dataclass(frozen=True)
class Subject:
    name: str  # the hub id or folder; empty if it has neither
    original: nn.Module
    model: TappedModel
    encoder: TextEncoder
    setup: Setup
    fingerprint: str
    untrained: bool

    @property
    def labels(self) -> tuple[str, ...]:
        return self.setup.label_names or ()


def open_subject(
    source: Model,
    tokenizer: Any,
    setup: Setup,
    device: str | None,
    trust_remote_code: bool,
    expected: str | None = None,
) -> Subject:
    """A model whose fingerprint is not the `expected` one is refused."""
    # Always fp32, as bf16's rounding would make results depend on the batch.
    hardware, generates = Hardware(choose_device(device)), setup.label_words is not None
    _check_prompt(setup)
    if isinstance(source, nn.Module):
        original, name, incomplete = source, getattr(source, "name_or_path", ""), False
        if isinstance(source, PreTrainedModel):
            pretrained.check_task("The model", type(source).__name__, generates)
    else:
        name = os.fspath(source)
        original, incomplete = pretrained.load_network(name, generates, trust_remote_code)
    if tokenizer is None and not name:
        raise InputError("The model does not say where it came from; pass its tokenizer as well.")
    if tokenizer is None:
        tokenizer = pretrained.load_tokenizer(name, trust_remote_code)
    backend = _backend(tokenizer)
    found = fingerprint(original, backend)
    if expected not in (None, found):
        raise InputError(
            f"The explainer was fitted on other weights or another vocabulary than those of "
            f"{name or 'this model'}; give its own model, or fit a new explainer."
        )
    network = own_copy(original).requires_grad_(False).to(hardware.device, torch.float32)
    setup = _with_defaults(setup, network, tokenizer)
    encoder = TextEncoder(backend, setup.max_length or 0, setup.prompt)
    caller = _caller(network, tokenizer, encoder, setup)
    probe = batch_of(encoder.probe(setup.pair)).to(hardware.device)
    task = Task.MULTI_LABEL if setup.multi_label else Task.SINGLE_LABEL
    tap = find_tap(network, setup.layer or 0)
    model = split_at(network, caller, tap, task, probe).on(hardware)
    with torch.no_grad():
        classes = model(probe).shape[1]
        # In other networks, a long vector may well be an important word.
        if isinstance(network, PreTrainedModel) and not model.pooled:
            prompted, ending = setup.prompt is not None, len(encoder.ending)
            model.spared = find_spared(model.phi(probe), probe, prompted, ending)
    setup = replace(setup, label_names=_label_names(setup, network, classes))
    name = str(Path(name).resolve()) if name and Path(name).is_dir() else name
    untrained = incomplete or (not generates and _head_is_fresh(original))
    return Subject(name, original, model, encoder, setup, found, untrained)


def _check_prompt(setup: Setup) -> None:
    if setup.label_words is not None and (setup.prompt is None or len(setup.label_words) < 2):
        raise InputError(
            "A language model needs a prompt and two or more label words; give a prompt such as "
            "'Review: {text} Sentiment:' and a word for each class."
        )
    wanted = [1, int(setup.pair)]
    if setup.prompt is not None and [setup.prompt.count(one) for one in PLACEHOLDERS] != wanted:
        names = " and ".join(PLACEHOLDERS[: sum(wanted)])
        raise InputError(f"The prompt does not say where the text goes; put {names} in it once.")


def _backend(tokenizer: Any) -> Tokenizer:
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not isinstance(backend, Tokenizer):
        raise InputError(
            "The tokenizer cannot say which characters a token stands for; pass a fast Hugging "
            "Face tokenizer or a tokenizers.Tokenizer."
        )
    return backend


def _with_defaults(setup: Setup, network: nn.Module, tokenizer: Any) -> Setup:
    config = getattr(network, "config", None)
    problem = getattr(config, "problem_type", None)
    if problem == "regression":
        raise InputError("The model predicts a number and not a class; use a classifier.")
    positions = getattr(config, "max_position_embeddings", None)
    embeddings = getattr(getattr(network, "base_model", None), "embeddings", None)
    # RoBERTa counts positions from after its padding index.
    if positions and (reserved := getattr(embeddings, "padding_idx", None)) is not None:
        positions -= reserved + 1
    limits = [one for one in (positions, getattr(tokenizer, "model_max_length", 0)) if one]
    if isinstance(tokenizer, Tokenizer):
        limits.append((tokenizer.truncation or {}).get("max_length", DEFAULT_MAX_LENGTH))
        limits.append((tokenizer.padding or {}).get("length") or DEFAULT_MAX_LENGTH)
    if setup.max_length and positions and setup.max_length > positions:
        raise InputError(f"The model reads at most {positions} tokens; lower the length limit.")
    return replace(
        setup,
        layer=default_layer(network) if setup.layer is None else setup.layer,
        # A space belongs to the word that follows it.
        prompt=setup.prompt and setup.prompt.rstrip(" "),
        max_length=setup.max_length or min([DEFAULT_MAX_LENGTH, *limits]),
        multi_label=setup.multi_label or problem == "multi_label_classification",
    )


def _caller(
    network: Any, tokenizer: Any, encoder: TextEncoder, setup: Setup
) -> callers.ClassifierCaller:
    """Also tells `encoder` what to put after a text."""
    accepted = signature(network.forward).parameters
    flexible = any(one.kind is Parameter.VAR_KEYWORD for one in accepted.values())
    if not (isinstance(network, PreTrainedModel) and (flexible or "return_dict" in accepted)):
        if setup.label_words:
            raise InputError("Label words need a Hugging Face language model; leave them out.")
        padding = tokenizer.padding if isinstance(tokenizer, Tokenizer) else None
        encoder.filler = padding["pad_id"] if padding and padding["length"] else None
        return callers.ModuleCaller(0)
    last_token = int(encoder.probe(setup.pair)[0].tokens[-1, 0])
    config = network.config
    config.use_cache = False
    if getattr(config, "pad_token_id", None) is None:
        # A decoder's head reads the last token that is not padding, so take one that ends no text.
        spare = (getattr(tokenizer, f"{name}_token_id", None) for name in ("pad", "eos", "unk"))
        config.pad_token_id = next(one for one in (*spare, 0, 1) if one not in (None, last_token))
    if setup.label_words:
        after = None if config.is_encoder_decoder else setup.prompt
        lead, tokens = label_tokens(encoder.tokenizer, setup.label_words, after)
        keep_label_words(network, tokens)
        encoder.ending = lead if after else []
        return callers.LabelWordCaller(config.pad_token_id, lead=tuple(lead))
    has_types = getattr(config, "type_vocab_size", 0) > 1
    typed = has_types and "token_type_ids" in accepted
    return callers.ClassifierCaller(config.pad_token_id, typed)


def _label_names(setup: Setup, network: nn.Module, classes: int) -> tuple[str, ...]:
    own = getattr(getattr(network, "config", None), "id2label", None) or {}
    names = setup.label_names or setup.label_words
    if names is None and len(own) == 1 and classes == 2:
        names = (f"not {own[0]}", own[0])
    elif names is None:
        names = tuple(str(own.get(index, index)) for index in range(classes))
    if not len(names) == len(set(names)) == classes:
        raise InputError(f"The model has {classes} classes; give that many different label names.")
    return names


def _head_is_fresh(network: nn.Module) -> bool:
    """transformers starts a head's bias at exactly 0, and any training moves it."""
    linear = [module for module in network.modules() if isinstance(module, nn.Linear)]
    if not (isinstance(network, PreTrainedModel) and linear):
        return False
    if linear[-1].bias is not None:
        return not linear[-1].bias.any()
    # Without a bias: its checkpoint was of another task, and no optimiser has written to it since.
    saved_as = network.config.architectures or [type(network).__name__]
    return type(network).__name__ not in saved_as and linear[-1].weight._version <= 2
