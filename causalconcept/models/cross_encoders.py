"""Reading the settings of a sentence-transformers `CrossEncoder`, from an object or a folder."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel
from transformers.utils import cached_file

from causalconcept.models.wrappers import base_network

_ACTIVATIONS = {"Identity": nn.Identity(), "Sigmoid": nn.Sigmoid(), "Softmax": nn.Softmax(-1)}


@dataclass(frozen=True)
class Settings:
    """How a CrossEncoder's `predict` runs its network."""

    classes: int
    activation: str | None  # a class name in torch.nn; None for the default
    max_length: int | None = None  # if its tokenizer does not hold it
    extra: str | None = None  # describes any further pre- or post-processing

    def source_fields(self) -> dict[str, Any]:
        """The fields of `sources.Source` that follow from these settings."""
        multi_label = {"Sigmoid": True, "Softmax": False}.get(self.activation or "")
        # With this entry, `CrossEncoder` loads a repaired model with the same activation.
        saved = {"sentence_transformers": {"activation_fn": f"torch.nn.{self.activation}"}}
        return {
            # It passes on the tokenizer's default output, with or without token types.
            "tokenizer_options": {"return_token_type_ids": None, "max_length": self.max_length},
            "multi_label": multi_label if self.classes > 1 else None,
            "config_entries": saved if self.activation else {},
        }

    def refusal(self) -> str | None:
        """The error message if running only the network would give other outputs, or None."""
        if self.extra:
            return (
                f"This CrossEncoder has {self.extra}, which would be left out; give one that is "
                "only a sequence classifier, or give probe a function that calls its predict."
            )
        if self.activation not in (None, *_ACTIVATIONS):
            return (
                f"This CrossEncoder's activation function, {self.activation}, gives neither logits "
                "nor probabilities; use an identity, a sigmoid or a softmax as its activation_fn."
            )
        return None


def is_cross_encoder(model: Any) -> bool:
    """Detect a `CrossEncoder` by duck typing, as sentence-transformers need not be installed."""
    named = any(kind.__name__ == "CrossEncoder" for kind in type(model).__mro__)
    if not (named and hasattr(model, "predict") and hasattr(model, "tokenizer")):
        return False
    return isinstance(base_network(getattr(model, "model", None)), PreTrainedModel)


def object_settings(model: Any) -> Settings:
    """Read the settings of a `CrossEncoder` object, of a recent or an older version."""
    classes, attributes = model.model.config.num_labels, vars(model)
    names = ("activation_fn", "default_activation_function")
    function = next(filter(None, (getattr(model, name, None) for name in names)), None)
    modules = list(model.children()) if isinstance(model, nn.Module) else []
    modules = [module for module in modules if module is not function] or [model]
    prompt = attributes.get("prompts", {}).get(attributes.get("default_prompt_name"))
    extra = _extra_processing(len(modules), prompt, vars(modules[0]))
    for kind in type(model).__mro__:
        if kind.__name__ == "CrossEncoder":
            break
        if changed := vars(kind).keys() & {"predict", "forward", "preprocess"}:
            extra = f"a {min(changed)} of its own"
    return Settings(
        classes, function and _activation_name(function), attributes.get("max_length"), extra
    )


def saved_settings(name: str, config: Any) -> Settings | None:
    """Read the settings from a folder or hub id. Return None if no `CrossEncoder` saved it."""
    saved = _saved_json(name, "config_sentence_transformers.json")
    path = (getattr(config, "sentence_transformers", None) or {}).get("activation_fn")
    path, extra = path or getattr(config, "sbert_ce_default_activation_function", None), None
    if saved.get("model_type") == "CrossEncoder":
        path = saved.get("activation_fn") or path
        prompt = (saved.get("prompts") or {}).get(saved.get("default_prompt_name"))
        first = _saved_json(name, "sentence_bert_config.json")
        extra = _extra_processing(len(_saved_json(name, "modules.json")), prompt, first)
    elif path is None:
        return None
    return Settings(config.num_labels, path and path.rpartition(".")[2], extra=extra)


def _extra_processing(modules: int, prompt: str | None, first_module: dict[str, Any]) -> str | None:
    found = {
        "modules after its transformer": modules > 1,
        "a default prompt": prompt,
        "a chat template": "message" in (first_module.get("modality_config") or ()),
        "processing_kwargs": first_module.get("processing_kwargs"),
    }
    return next((what for what, present in found.items() if present), None)


def _activation_name(function: Any) -> str:
    """Identify an activation function by its outputs, as it may be any callable."""
    logits = torch.tensor([[-3.0, 0.5, 2.0], [1.0, -1.0, 4.0]])
    found = function(logits.clone())
    for name, known in _ACTIVATIONS.items():
        if found.shape == logits.shape and torch.allclose(found, known(logits)):
            return name
    return getattr(function, "__name__", repr(function))


def _saved_json(name: str, file: str) -> Any:
    with suppress(OSError, ValueError):
        return json.loads(Path(cached_file(name, file) or "").read_bytes())
    return {}
