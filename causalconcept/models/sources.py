"""Getting the network and tokenizer from a hub id, folder, pipeline, `CrossEncoder` or module."""

import os
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from torch import nn
from torch.jit import ScriptModule
from transformers import PreTrainedModel

from causalconcept.errors import InputError
from causalconcept.models import cross_encoders, peft_loading, pretrained
from causalconcept.models.setup import Setup
from causalconcept.models.tokenization import UserTokenizer
from causalconcept.models.wrappers import base_network, is_peft_model, unwrap

if TYPE_CHECKING:
    from transformers import Pipeline

Model = Union[str, os.PathLike[str], nn.Module, "Pipeline"]
DEFAULT_MAX_LENGTH = 512
_PIPELINE_STEPS = ("preprocess", "_forward", "postprocess")


@dataclass(frozen=True)
class Source:
    """A user's network with the settings that came with it.

    Attributes:
        network: The network, still in any `DataParallel` or `torch.compile` wrapper.
        tokenizer: Its tokenizer.
        name: The hub id or folder that loads it again; empty if there is none.
        incomplete: Whether its checkpoint lacked weights, which are now random.
        tokenizer_options: The keyword arguments that a pipeline or `CrossEncoder` tokenizes with.
        multi_label: Whether that applies a sigmoid instead of a softmax; None if it does not say.
        refusal: Why the network would not reproduce the user's outputs, if so.
        config_entries: What to add to the config of a repaired copy.
    """

    network: nn.Module
    tokenizer: Any
    name: str
    incomplete: bool = False
    tokenizer_options: dict[str, Any] = field(default_factory=dict)
    multi_label: bool | None = None
    refusal: str | None = None
    config_entries: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def user_tokenizer(self) -> UserTokenizer:
        return UserTokenizer(self.tokenizer, self.tokenizer_options)

    def max_length(self, setup: Setup) -> int:
        """The length limit in tokens: the user's, or else the model's and tokenizer's up to 512."""
        positions = pretrained.max_positions(unwrap(self.network))
        if setup.max_length and positions and setup.max_length > positions:
            raise InputError(f"The model reads at most {positions} tokens; lower the length limit.")
        limits = self.user_tokenizer.limits
        return setup.max_length or min(DEFAULT_MAX_LENGTH, positions or DEFAULT_MAX_LENGTH, *limits)


def is_network(model: Any) -> bool:
    """Whether a user's model is a torch network, holds one or names one.

    Args:
        model: Anything that was passed as a model.
    """
    is_plain = isinstance(model, str | os.PathLike | nn.Module)
    return is_plain or _is_pipeline(model) or cross_encoders.is_cross_encoder(model)


def open_source(model: Any, tokenizer: Any, setup: Setup, trust_remote_code: bool) -> Source:
    """Load a hub id or folder, or take the network and tokenizer out of an object."""
    setup.check_prompt()
    generates = setup.label_words is not None
    if isinstance(model, str | os.PathLike):
        name = os.fspath(model)
        load = (
            peft_loading.load_adapter if peft_loading.is_adapter(name) else pretrained.load_network
        )
        network, missing, refusal = load(name, generates, trust_remote_code)
        source = Source(network, tokenizer, name, bool(missing), refusal=refusal)
        if not generates:
            source = _with_settings(source, cross_encoders.saved_settings(name, network.config))
    elif cross_encoders.is_cross_encoder(model):
        tokenizer = model.tokenizer if tokenizer is None else tokenizer
        source = _module(model.model, tokenizer, generates)
        if not generates:
            source = _with_settings(source, cross_encoders.object_settings(model))
    elif isinstance(model, nn.Module):
        source = _module(model, tokenizer, generates)
    elif _is_pipeline(model):
        source = _pipeline(model, tokenizer, generates)
    else:
        raise InputError(
            f"This {type(model).__name__} has no activations to find concepts in; give a torch "
            "module, a Hugging Face pipeline, a hub id or a folder."
        )
    if source.tokenizer is None:
        source = replace(source, tokenizer=_default_tokenizer(source, trust_remote_code))
    is_folder = source.name and Path(source.name).is_dir()
    return replace(source, name=str(Path(source.name).resolve())) if is_folder else source


def _with_settings(source: Source, settings: cross_encoders.Settings | None) -> Source:
    if settings is None:
        return source
    return replace(source, refusal=settings.refusal() or source.refusal, **settings.source_fields())


def _module(model: nn.Module, tokenizer: Any, generates: bool) -> Source:
    network = unwrap(model)
    if isinstance(network, ScriptModule):
        raise InputError(
            "A TorchScript model cannot be inspected; give the module that it was scripted or "
            "traced from, or give probe a function that calls it."
        )
    if any(weight.is_meta for weight in network.parameters()):
        raise InputError(
            "Some of the model's weights are offloaded or were never loaded; load it without a "
            "device_map, or give its folder or hub id."
        )
    if isinstance(base := base_network(network), PreTrainedModel):
        pretrained.check_task("The model", type(base).__name__, generates)
    # A PEFT model's `name_or_path` is its base model's, which would load without the adapter.
    name = "" if is_peft_model(network) else getattr(network, "name_or_path", "")
    return Source(model, tokenizer, name)


def _is_pipeline(model: Any) -> bool:
    """Avoids the slow import of `transformers.pipelines`, which any pipeline's creator has done."""
    pipelines = sys.modules.get("transformers.pipelines")
    return pipelines is not None and isinstance(model, pipelines.Pipeline)


def _pipeline(pipeline: Any, tokenizer: Any, generates: bool) -> Source:
    from transformers import TextClassificationPipeline as Plain

    source = _module(
        pipeline.model, pipeline.tokenizer if tokenizer is None else tokenizer, generates
    )
    if generates:
        return source
    if any(getattr(type(pipeline), step) is not getattr(Plain, step) for step in _PIPELINE_STEPS):
        raise InputError(
            f"A {type(pipeline).__name__} does more than classify a text with its model; give a "
            "text-classification pipeline, or this one's model and tokenizer."
        )
    function = pipeline._postprocess_params.get("function_to_apply")
    multi_label = {"sigmoid": True, "softmax": False}.get(getattr(function, "value", ""))
    if pipeline.model.config.num_labels == 1:
        multi_label = None
    # A pipeline passes on the tokenizer's default output, with or without token types.
    options = {"return_token_type_ids": None, **pipeline._preprocess_params}
    return replace(source, tokenizer_options=options, multi_label=multi_label)


def _default_tokenizer(source: Source, trust_remote_code: bool) -> Any:
    name, network = source.name, unwrap(source.network)
    if is_peft_model(network) and not (name and peft_loading.has_tokenizer(name)):
        name = base_network(network).name_or_path
    if not name:
        raise InputError("The model does not say where it came from; pass its tokenizer as well.")
    return pretrained.load_tokenizer(name, trust_remote_code)
