"""The model to be explained: a user's network, split, with its tokenizer and its labels."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Union

import torch
from torch import nn
from transformers import PreTrainedModel

from causalconcept.errors import InputError, warn
from causalconcept.models import callers, early_prompts, pretrained, recognising
from causalconcept.models.copies import fingerprint, own_copy, restored
from causalconcept.models.devices import choose_device
from causalconcept.models.encoders import UserEncoder, UserTokenizer
from causalconcept.models.holders import base_network, is_adapted, text_config, unwrap
from causalconcept.models.hooked import HookedModel
from causalconcept.models.hooks import default_layers, find_hook_point, is_inside_a_block
from causalconcept.models.ignored import find_ignored
from causalconcept.models.judging import Judge
from causalconcept.models.label_words import label_word_caller
from causalconcept.models.outputs import Output, find_output
from causalconcept.models.precision import full_precision
from causalconcept.models.prompt_reference import PromptReference
from causalconcept.models.sources import Source, open_source
from causalconcept.models.split import Batch, Task
from causalconcept.models.splitting import explained_failure, split_network
from causalconcept.runtime.hardware import Hardware
from causalconcept.text.tokens import PLACEHOLDERS, Encoded, Parts

if TYPE_CHECKING:
    from transformers import Pipeline

Model = Union[str, os.PathLike[str], nn.Module, "Pipeline"]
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


def word_list(names: Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(names, str):
        raise InputError(f"'{names}' is one string; give a list with a word for each class.")
    return None if names is None else tuple(map(str, names))


@dataclass(frozen=True)
class Identity:
    """What a model is recognised by."""

    fingerprint: str  # of its weights and vocabulary
    behaviour: dict[str, Any] | None  # from `recognising`; early explainers have none


@dataclass(frozen=True)
class WrappedModel:
    """A user's network, with its split copy, its tokenizer and its settings."""

    name: str  # the hub id or folder; empty if it has neither
    original: nn.Module
    model: HookedModel
    encoder: UserEncoder
    judge: Judge
    setup: Setup
    identity: Identity
    untrained: bool
    # For a stored explainer: whether its release read the model differently when it was fitted,
    # and why the model cannot be read rightly at all, if so.
    misread: bool = False
    refusal: str | None = None
    config_entries: dict[str, Any] = field(default_factory=dict)  # for a saved copy of the network
    random_head: bool = False  # whether the checkpoint had none, so that loading drew one

    @property
    def labels(self) -> tuple[str, ...]:
        return self.setup.label_names or ()

    def check(self, texts: Sequence[Parts], encoded: list[Encoded]) -> None:
        """Make sure that the split model gives the model's own answers on texts like these."""
        if self.refusal:
            raise InputError(self.refusal)
        self.judge.check(self.model, texts, encoded)


@full_precision()
def wrap_model(
    model: Model,
    tokenizer: Any,
    setup: Setup,
    device: str | None,
    trust_remote_code: bool,
    expected: Identity | None = None,
    lowest: bool = False,
) -> WrappedModel:
    """Load or copy a user's model and split it. One that is not the `expected` is refused.

    With `lowest`, a `setup` without a layer means the embeddings.
    """
    hardware, generates = Hardware(choose_device(device)), setup.label_words is not None
    _check_prompt(setup)
    source = open_source(model, tokenizer, generates, trust_remote_code)
    # A stored explainer still opens with such a model, but explains no new text.
    if (refusal := source.refusal) and not expected:
        raise InputError(refusal)
    original = unwrap(source.network)
    words = UserTokenizer(source.tokenizer, {} if generates else source.tokenizer_options)
    weights = _checked_fingerprint(source, words, expected)
    untouched = own_copy(original).requires_grad_(False).to(hardware.device, torch.float32)
    max_length = _max_length(setup, untouched, words)
    behaviour = recognising.describe_setup(original, words, max_length)
    if expected and expected.behaviour:
        recognising.check_setup(expected.behaviour, behaviour, original)
    setup, network = replace(setup, max_length=max_length), own_copy(untouched)
    # A space belongs to the word that follows it.
    encoder = UserEncoder(words, max_length, setup.prompt and setup.prompt.rstrip(" "))
    early = None
    if expected and setup.prompt and "reading" not in (expected.behaviour or {}):
        early = early_prompts.EarlyReading.of(untouched, encoder, setup.label_words)
    try:
        caller, label_ids = _caller(network, words, encoder, setup)
    except InputError as error:
        if not (early and early.caller):
            raise
        caller, label_ids, refusal = early.caller, [], str(error)
    probe = encoder.probe(setup.pair).to(hardware.device)
    caller = replace(caller, restores=True)
    _warn_of_assumed_types(caller, words, probe)
    caller, task = _with_output(network, caller, probe, setup, source)
    layers = default_layers(network, lowest) if setup.layer is None else [setup.layer]
    layer, split = _split(network, caller, layers, probe, task)
    split.on(hardware)
    # In other networks, a long vector may well be an important word.
    if isinstance(base_network(network), PreTrainedModel) and not split.pooled:
        prompted, ending = setup.prompt is not None, len(encoder.ending)
        split.ignored = find_ignored(split.phi(probe), probe, prompted, ending)
    if expected and expected.behaviour:
        recognising.check_answers(expected.behaviour, early.model(split) if early else split)
    behaviour |= recognising.describe_answers(split, probe)
    names = _label_names(setup, network, len(behaviour["logits"][0]))
    identity, misread = Identity(weights, behaviour), False
    if expected and (refusal or (early and early.differs(encoder, caller, label_ids))):
        # So that saving it again does not pass it off as fitted on today's reading.
        identity, misread = expected, True
    reference = None
    if setup.prompt is not None:
        config = getattr(untouched, "config", None)
        reference = PromptReference(words, setup.prompt, setup.label_words or (), config)
    return WrappedModel(
        source.name,
        source.network,
        split,
        encoder,
        Judge(untouched, words, encoder, caller, reference, label_ids),
        replace(setup, layer=layer, label_names=names, multi_label=task is Task.MULTI_LABEL),
        identity,
        source.incomplete or (not generates and _head_is_fresh(original)),
        misread,
        refusal,
        source.config_entries,
        source.incomplete,
    )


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


def _checked_fingerprint(source: Source, words: UserTokenizer, expected: Identity | None) -> str:
    vocabulary = words.backend or words.own
    # PEFT keeps the head that it replaced, which is drawn at random on each load.
    found = fingerprint(source.network, vocabulary, without=".original_module.")
    wanted = expected.fingerprint if expected else found
    # Early explainers hashed that head too.
    if wanted != found and wanted != fingerprint(source.network, vocabulary):
        raise InputError(
            f"The explainer was fitted on other weights or another vocabulary than those of "
            f"{source.name or 'this model'}; give its own model, or fit a new explainer."
        )
    return found


def _max_length(setup: Setup, network: nn.Module, words: UserTokenizer) -> int:
    positions = pretrained.max_positions(network)
    if setup.max_length and positions and setup.max_length > positions:
        raise InputError(f"The model reads at most {positions} tokens; lower the length limit.")
    return setup.max_length or min(
        DEFAULT_MAX_LENGTH, positions or DEFAULT_MAX_LENGTH, *words.limits
    )


def _caller(
    network: Any, words: UserTokenizer, encoder: UserEncoder, setup: Setup
) -> tuple[callers.ClassifierCaller, list[int]]:
    """Choose how the network is called, and set `encoder` up for that.

    For a language model, it also gives the tokens that stand for the classes.
    """
    uses_types = callers.wants_types(network, words.gives_types())
    if not callers.is_hugging_face(network):
        if setup.label_words:
            raise InputError("Label words need a Hugging Face language model; leave them out.")
        return callers.ModuleCaller(encoder.fill(), uses_types), []
    config = text_config(network)
    config.use_cache, words.filling = False, None
    padding = getattr(config, "pad_token_id", None)
    if not (setup.label_words and setup.prompt):
        return callers.ClassifierCaller(padding, uses_types), []
    caller = callers.LabelWordCaller(padding or 0, uses_types)
    return label_word_caller(network, caller, words, encoder, setup.prompt, setup.label_words)


def _warn_of_assumed_types(
    caller: callers.ClassifierCaller, words: UserTokenizer, probe: Batch
) -> None:
    differ = caller.uses_types and probe.types is not None and (probe.types > 0).any()
    if differ and not words.is_bare and words.gives_types() is None:
        warn(
            "The model is given token types, though its tokenizer gives them only when asked; to "
            "settle that, make the tokenizer with model_input_names, with or without "
            "token_type_ids."
        )


def _with_output(
    network: nn.Module, caller: callers.ClassifierCaller, probe: Batch, setup: Setup, source: Source
) -> tuple[callers.ClassifierCaller, Task]:
    """Tell `caller` what kind of scores the network gives, and find how they become classes."""
    problem = getattr(getattr(network, "config", None), "problem_type", None)
    if problem == "regression":
        raise InputError("The model predicts a number and not a class; use a classifier.")
    several = problem == "multi_label_classification"
    several = setup.multi_label or (several if source.multi_label is None else source.multi_label)
    if not setup.label_words:
        example = probe.select([0], int(probe.mask[0].sum()))
        with explained_failure(), restored(network):
            output, classes = find_output(network, lambda: caller.scores(network, example))
        if output is Output.SOFTMAX and setup.multi_label:
            raise InputError(
                "The model ends in a softmax, so it is not multi-label; leave that out."
            )
        if output is not Output.LOGITS:
            several = output is not Output.SOFTMAX and (several or classes > 1)
        caller = replace(caller, output=output)
    return caller, Task.MULTI_LABEL if several else Task.SINGLE_LABEL


def _split(
    network: nn.Module,
    caller: callers.ClassifierCaller,
    layers: Iterable[int | str],
    probe: Batch,
    task: Task,
) -> tuple[int | str, HookedModel]:
    """Split at the first of `layers` that can be split at."""
    errors = []
    for candidate in layers:
        try:
            point = find_hook_point(network, candidate)
            if isinstance(candidate, str) and is_inside_a_block(network, point):
                # A block's branches would pass with the texts' tokens, but hold little of the text.
                split_network(network, caller, point, probe, task)
            return candidate, split_network(network, caller, point, probe, task, keep_tokens=True)
        except InputError as error:
            errors.append(error)
    raise errors[0] if errors else InputError("The model has no numbered layers; name a layer.")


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
    if not (isinstance(base_network(network), PreTrainedModel) and linear):
        return False
    weight, bias = linear[-1].weight, linear[-1].bias
    config: Any = network.config
    # A ranker that was trained on differences of its one logit keeps a bias of 0.
    if bias is not None and (bias.any() or len(bias) > 1 or not config.architectures):
        return not bias.any()
    if is_adapted(network) or weight.is_inference():
        return False
    # Otherwise: its checkpoint was of another task, and no optimiser has written to it since.
    saved_as = config.architectures or [type(network).__name__]
    return type(network).__name__ not in saved_as and weight._version <= 2
