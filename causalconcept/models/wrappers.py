"""Seeing through what people hold a network in: `DataParallel`, `torch.compile` and PEFT."""

import sys
from typing import Any

from torch import nn
from torch.jit import ScriptModule
from torch.nn.parallel import DataParallel, DistributedDataParallel
from transformers import PreTrainedModel

_WRAPPER_ATTRIBUTES = ("module", "_orig_mod")


def _inner_module(module: nn.Module) -> nn.Module | None:
    """The network inside a holder that only changes where or how fast it runs; otherwise None."""
    if module._forward_hooks or module._forward_pre_hooks or isinstance(module, ScriptModule):
        return None
    if type(module).forward in (DataParallel.forward, DistributedDataParallel.forward):
        return module._modules["module"]
    return module._modules.get("_orig_mod")


def unwrap(network: nn.Module) -> nn.Module:
    """The network without any such holders around it."""
    while (inner := _inner_module(network)) is not None:
        network = inner
    return network


def hookable_modules(network: nn.Module) -> list[nn.Module]:
    """Its modules, apart from those in TorchScript."""
    return [module for module in network.modules() if not isinstance(module, ScriptModule)]


def remove_inner_wrappers(network: nn.Module) -> None:
    """Make a copy's parts run as plain Python, so that hooks reach them."""
    for module in hookable_modules(network):
        for name, child in module._modules.items():
            module._modules[name] = None if child is None else unwrap(child)
        own = vars(module)
        # Accelerate's mixed precision and `model.forward = torch.compile(model.forward)`.
        if "_original_forward" in own:
            own["forward"] = own.pop("_original_forward")
        compiled = getattr(own.get("forward"), "_torchdynamo_orig_callable", None)
        if getattr(compiled, "__func__", None) is type(module).forward:
            del own["forward"]


def unwrapped_name(network: nn.Module, name: str) -> str:
    """A layer's name in `network`, from its name in the holders that were taken off."""
    parts: list[str] = []
    modules = dict(network.named_modules())
    for part in name.split("."):
        if part not in _WRAPPER_ATTRIBUTES or ".".join([*parts, part]) in modules:
            parts.append(part)
    return ".".join(parts)


def is_peft_model(network: nn.Module) -> bool:
    """Whether it is a PEFT model. Whoever has one has imported peft."""
    peft = sys.modules.get("peft")
    return peft is not None and isinstance(network, peft.PeftModel)


def base_network(network: Any) -> Any:
    """The Hugging Face network that a PEFT model adapts, with the adapter's layers in it."""
    return network.get_base_model() if is_peft_model(network) else network


def hugging_face_part(network: nn.Module) -> nn.Module:
    """The outermost Hugging Face network in `network`; itself if it has none."""
    return next((part for part in network.modules() if isinstance(part, PreTrainedModel)), network)


def text_config(network: nn.Module) -> Any:
    """The config of the part that reads text, or None."""
    config: Any = getattr(network, "config", None)
    if getattr(config, "is_encoder_decoder", False) or not hasattr(config, "get_text_config"):
        return config
    return config.get_text_config()
