"""The place in a network where activations are read or replaced."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from causalconcept.errors import InputError

Change = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class HookPoint:
    """The output of the named module, or its input."""

    module: str
    at_input: bool = False
    # For a numbered layer: the list of blocks, and how many of them ψ has no use for.
    blocks: str | None = None
    below: int = 0
    pooled: bool = False  # whether the module is the final linear layer, and so all of ψ

    def attach(self, network: nn.Module, change: Change) -> RemovableHandle:
        module = network.get_submodule(self.module)
        if self.at_input:
            hook = partial(_change_input, change)
            return module.register_forward_pre_hook(hook, with_kwargs=True)
        return module.register_forward_hook(partial(_change_output, change))


def default_layer(network: nn.Module) -> int:
    """A third of the way up: words have met their context, and the verdict is not yet formed."""
    return max(1, round(_blocks(network)[1] / 3))


def find_hook_point(network: nn.Module, layer: int | str) -> HookPoint:
    """Layer k is what the k-th block gives, so 0 is the embeddings. A name is that module's."""
    if isinstance(layer, str):
        names = [name for name, _ in network.named_modules() if name]
        if layer not in names:
            close = ", ".join(get_close_matches(layer, names, 3, 0))
            raise InputError(f"The model has no layer called '{layer}'; the closest are {close}.")
        return HookPoint(layer)
    blocks, depth = _blocks(network)
    if not 0 <= layer <= depth:
        raise InputError(f"The model has no layer {layer}; choose one from 0 to {depth}.")
    block = min(layer, depth - 1)
    return HookPoint(f"{blocks}.{block}", layer < depth, blocks, block)


def pooled_hook_point(network: Any) -> HookPoint:
    """The vector that the final linear layer of a Hugging Face classifier reads."""
    for name, module in reversed(list(network.named_modules())):
        if isinstance(module, nn.Linear) and module.out_features == network.config.num_labels:
            return HookPoint(name, at_input=True, pooled=True)
    raise InputError("The model does not end in a linear layer; choose a lower layer.")


def input_module(network: Any) -> nn.Module:
    """The part that the input's tokens go into."""
    config = getattr(network, "config", None)
    return network.get_encoder() if getattr(config, "is_encoder_decoder", False) else network


def _blocks(network: Any) -> tuple[str, int]:
    """The name and length of the list of blocks. In an encoder-decoder, the encoder's."""
    config = getattr(network, "config", None)
    inside, depth = set(input_module(network).modules()), getattr(config, "num_hidden_layers", None)
    for name, module in network.named_modules():
        if isinstance(module, nn.ModuleList) and module in inside and len(module) == depth:
            return name, len(module)
    names = ", ".join([name for name, _ in network.named_modules() if name][:8])
    raise InputError(f"This model has no numbered layers; give the layer by name, such as {names}.")


def _change_input(change: Change, _: nn.Module, args: Any, kwargs: dict[str, Any]) -> Any:
    if args:
        return (change(args[0]), *args[1:]), kwargs
    name = next(name for name in ("hidden_states", "x") if name in kwargs)
    return args, kwargs | {name: change(kwargs[name])}


def _change_output(change: Change, _: nn.Module, __: Any, output: Any) -> Any:
    if isinstance(output, dict):
        first = next(iter(output))
        output[first] = change(output[first])
        return output
    return (change(output[0]), *output[1:]) if isinstance(output, tuple) else change(output)
