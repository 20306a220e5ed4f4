"""Unwrap DataParallel, torch.compile and PEFT models."""

import sys
from typing import Any

from torch import nn
from torch.jit import ScriptModule
from torch.nn.parallel import DataParallel, DistributedDataParallel
from transformers import PreTrainedModel

_WRAPPER_ATTRIBUTES = ("module", "_orig_mod")


def _inner_module(module: nn.Module) -> nn.Module | None:
    """The module inside a `DataParallel` or `torch.compile` wrapper without hooks, or None."""
    if module._forward_hooks or module._forward_pre_hooks or isinstance(module, ScriptModule):
        return None
    if type(module).forward in (DataParallel.forward, DistributedDataParallel.forward):
        return module._modules["module"]
    return module._modules.get("_orig_mod")


def unwrap(network: nn.Module) -> nn.Module:
    """Remove the `DataParallel` and `torch.compile` wrappers around a network.

    Args:
        network: A network, wrapped or not.
    """
    while (inner := _inner_module(network)) is not None:
        network = inner
    return network


def hookable_modules(network: nn.Module) -> list[nn.Module]:
    """All submodules but TorchScript ones, which take no hooks."""
    return [module for module in network.modules() if not isinstance(module, ScriptModule)]


def remove_inner_wrappers(network: nn.Module) -> None:
    """Unwrap a copied network's submodules in place, so that they run eagerly and hooks fire."""
    for module in hookable_modules(network):
        for name, child in module._modules.items():
            module._modules[name] = None if child is None else unwrap(child)
        attributes = vars(module)
        # Accelerate's mixed precision and `model.forward = torch.compile(model.forward)`.
        if "_original_forward" in attributes:
            attributes["forward"] = attributes.pop("_original_forward")
        compiled = getattr(attributes.get("forward"), "_torchdynamo_orig_callable", None)
        if getattr(compiled, "__func__", None) is type(module).forward:
            del attributes["forward"]


def unwrapped_name(network: nn.Module, name: str) -> str:
    """Remove the wrappers' prefixes, such as `module.`, from a layer's name."""
    parts: list[str] = []
    modules = dict(network.named_modules())
    for part in name.split("."):
        if part not in _WRAPPER_ATTRIBUTES or ".".join([*parts, part]) in modules:
            parts.append(part)
    return ".".join(parts)


def is_peft_model(network: nn.Module) -> bool:
    """Whether a network is a `peft.PeftModel`. This does not import peft.

    Args:
        network: Any network.
    """
    peft = sys.modules.get("peft")
    return peft is not None and isinstance(network, peft.PeftModel)


def base_network(network: Any) -> Any:
    """The base model of a PEFT model, with its adapter layers; any other network as it is."""
    return network.get_base_model() if is_peft_model(network) else network


def hugging_face_part(network: nn.Module) -> nn.Module:
    """The outermost `PreTrainedModel` in `network`, or `network` if it contains none."""
    return next((part for part in network.modules() if isinstance(part, PreTrainedModel)), network)


def text_config(network: nn.Module) -> Any:
    """Return a network's config, or a multimodal one's text config; None if it has none.

    Args:
        network: Any network.
    """
    config: Any = getattr(network, "config", None)
    if getattr(config, "is_encoder_decoder", False) or not hasattr(config, "get_text_config"):
        return config
    return config.get_text_config()
