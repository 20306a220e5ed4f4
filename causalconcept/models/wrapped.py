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
from causalconcept.models.hooked import HookedModel
from causalconcept.models.hooks import default_layer, find_hook_point
from causalconcept.models.ignored import find_ignored
from causalconcept.models.label_words import keep_label_words, label_tokens
from causalconcept.models.split import Task
from causalconcept.models.splitting import split_network
from causalconcept.runtime.hardware import Hardware
from causalconcept.text.tokens import PLACEHOLDERS, TextEncoder

Model = str | os.PathLike[str] | nn.Module
DEFAULT_MAX_LENGTH = 512


@dataclass(frozen=True)
class Setup:
    """How a network is read as a classifier. `wrap_model` fills in what is None."""

    layer: int | str | None = None
    max_length: int | None = None
    pair: bool = False
    prompt: str | None = None
    label_words: tuple[str, ...] | None = None
    label_names: tuple[str, ...] | None = None
    multi_label: bool | None = None


@dataclass(frozen=True)
class WrappedModel:
    """A user's network, with its split copy, its tokenizer and its settings."""

    name: str  # the hub id or folder; empty if it has neither
    original: nn.Module
    model: HookedModel
    encoder: TextEncoder
    setup: Setup
    fingerprint: str
    untrained: bool

    @property
    def labels(self) -> tuple[str, ...]:
        return self.setup.label_names or ()


def wrap_model(
    source: Model,
    tokenizer: Any,
    setup: Setup,
    device: str | None,
    trust_remote_code: bool,
    expected: str | None = None,
) -> WrappedModel:
    """Load or copy a user's model and split it. A fingerprint other than `expected` is refused."""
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
    backend = pretrained.fast_backend(tokenizer)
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
    probe = encoder.probe(setup.pair).to(hardware.device)
    task = Task.MULTI_LABEL if setup.multi_label else Task.SINGLE_LABEL
    point = find_hook_point(network, setup.layer or 0)
    model = split_network(network, caller, point, probe, task).on(hardware)
    with torch.no_grad():
        classes = model(probe).shape[1]
        # In other networks, a long vector may well be an important word.
        if isinstance(network, PreTrainedModel) and not model.pooled:
            prompted, ending = setup.prompt is not None, len(encoder.ending)
            model.ignored = find_ignored(model.phi(probe), probe, prompted, ending)
    setup = replace(setup, label_names=_label_names(setup, network, classes))
    name = str(Path(name).resolve()) if name and Path(name).is_dir() else name
    untrained = incomplete or (not generates and _head_is_fresh(original))
    return WrappedModel(name, original, model, encoder, setup, found, untrained)


def _check_prompt(setup: Setup) -> None:
    if setup.label_words is not None and (setup.prompt is None or len(setup.label_words) < 2):
        raise InputError(
            "A language model needs a prompt and two or more label words; give a prompt such as "
            "'Review: {text} Sentiment:' and a word for each class."
        )
    wanted = [1, int(setup.pair)]
    if setup.prompt is not None and [setup.prompt.count(name) for name in PLACEHOLDERS] != wanted:
        names = " and ".join(PLACEHOLDERS[: sum(wanted)])
        raise InputError(f"The prompt does not say where the text goes; put {names} in it once.")


def _with_defaults(setup: Setup, network: nn.Module, tokenizer: Any) -> Setup:
    config = getattr(network, "config", None)
    problem = getattr(config, "problem_type", None)
    if problem == "regression":
        raise InputError("The model predicts a number and not a class; use a classifier.")
    positions = pretrained.max_positions(network)
    limits = list(filter(None, (positions, getattr(tokenizer, "model_max_length", 0))))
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
    """Choose how the network is called, and tell `encoder` what to put after a text."""
    accepted = signature(network.forward).parameters
    flexible = any(given.kind is Parameter.VAR_KEYWORD for given in accepted.values())
    if not (isinstance(network, PreTrainedModel) and (flexible or "return_dict" in accepted)):
        if setup.label_words:
            raise InputError("Label words need a Hugging Face language model; leave them out.")
        padding = tokenizer.padding if isinstance(tokenizer, Tokenizer) else None
        encoder.filler = padding["pad_id"] if padding and padding["length"] else None
        return callers.ModuleCaller(0)
    caller = callers.classifier_caller(network, tokenizer, encoder.probe(setup.pair))
    if not setup.label_words:
        return caller
    after = None if network.config.is_encoder_decoder else setup.prompt
    lead, tokens = label_tokens(encoder.tokenizer, setup.label_words, after)
    keep_label_words(network, tokens)
    encoder.ending = lead if after else []
    return callers.LabelWordCaller(caller.padding, lead=tuple(lead))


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
    """Whether the head is untrained: transformers starts its bias at 0, and training moves it."""
    linear = [module for module in network.modules() if isinstance(module, nn.Linear)]
    if not (isinstance(network, PreTrainedModel) and linear):
        return False
    if linear[-1].bias is not None:
        return not linear[-1].bias.any()
    # Without a bias: its checkpoint was of another task, and no optimiser has written to it since.
    saved_as = network.config.architectures or [type(network).__name__]
    return type(network).__name__ not in saved_as and linear[-1].weight._version <= 2
