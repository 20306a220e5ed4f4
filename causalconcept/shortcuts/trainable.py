"""Making a trainable copy of a user's network, which can be saved as a plain checkpoint."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel

from causalconcept.errors import InputError
from causalconcept.models import peft_loading, pretrained
from causalconcept.models.batched import BatchedNetwork
from causalconcept.models.copies import copy_network
from causalconcept.models.forward_adapters import LabelWordAdapter
from causalconcept.models.network import NetworkPredictor
from causalconcept.models.wrappers import is_peft_model, text_config, unwrap

# Four bytes each for the original, the copy, its gradient, Adam's two moments and activations.
_BYTES_PER_WEIGHT = 24


def check_fits(weights: int, device: str) -> None:
    """Refuse a model with too many parameters to fine-tune in the device's memory."""
    if device.startswith("cuda"):
        memory = torch.cuda.get_device_properties(device).total_memory
    else:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if (needed := weights * _BYTES_PER_WEIGHT) > memory:
        raise InputError(
            f"The model is too large to train here: its {weights / 1e6:,.0f} million weights need "
            f"about {needed / 1e9:,.1f} GB, and {device} has {memory / 1e9:,.1f}; use a larger "
            "machine, or remove the cue from the texts before the model reads them."
        )


def check_fits_unloaded(name: str, generates: bool, device: str, trust_remote_code: bool) -> None:
    """Run `check_fits` from the config alone, before a large checkpoint is downloaded."""
    if peft_loading.is_adapter(name):
        return
    config, weights = pretrained.load_config(name, trust_remote_code), 0
    # If this fails, loading the model reports why.
    with suppress(ValueError), torch.device("meta"):
        loader = pretrained.loader_for(config, generates)
        weights = loader.from_config(config, trust_remote_code=trust_remote_code).num_parameters()
    check_fits(weights, device)


def trainable_copy(predictor: NetworkPredictor) -> BatchedNetwork:
    """Copy the network with separate fp32 weights, merging any PEFT adapter into them."""
    model, original = predictor.model, unwrap(predictor.original)
    check_fits(sum(weight.numel() for weight in original.parameters()), model.hardware.device)
    network: Any = copy_network(original, share_weights=False)
    if is_peft_model(network) and not network.active_peft_config.is_prompt_learning:
        network = network.merge_and_unload()
    if not isinstance(network, PreTrainedModel):
        raise InputError(
            f"A {type(network).__name__} cannot be saved as a plain Hugging Face folder; give a "
            "transformers model, or one with an adapter that can be merged into it."
        )
    if any(map(_has_ablation_hooks, network.modules())):
        raise InputError(
            "The model has hooks from Explainer.without, which a saved folder would lose; give "
            "the model without them."
        )
    network.to(model.hardware.device, torch.float32).requires_grad_()
    adapter = replace(model.adapter, restores_state=False)
    if isinstance(adapter, LabelWordAdapter):
        # The predictor's LM head was sliced to the label words, but this one is whole.
        adapter = replace(adapter, columns=tuple(predictor.label_tokens))
    copied = BatchedNetwork(network, adapter, model.task)
    copied.batching, copied.hardware = model.batching, model.hardware
    return copied


def _has_ablation_hooks(module: nn.Module) -> bool:
    hooks = (*module._forward_hooks.values(), *module._forward_pre_hooks.values())
    return any(getattr(hook, "__module__", "").startswith("causalconcept.") for hook in hooks)


def for_export(model: BatchedNetwork, predictor: NetworkPredictor) -> Any:
    """Return the trained network, with the label names and task written into its config."""
    network: Any = model.network
    if model.adapter.padding is None:
        # The adapter set one for each batch.
        text_config(network).pad_token_id = None
    if not predictor.setup.label_words:
        config = network.config
        config.update(predictor.source.config_entries)
        if len(predictor.labels) == config.num_labels:
            config.id2label = dict(enumerate(predictor.labels))
            config.label2id = {label: index for index, label in enumerate(predictor.labels)}
        if predictor.setup.multi_label:
            config.problem_type = "multi_label_classification"
    # Otherwise an explainer of the new model would later reload the original by this name.
    network.name_or_path = network.config.name_or_path = ""
    return network.eval()
