"""Finding the layer of a network at which activations are read or patched."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from threading import get_ident
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedModel

from causalconcept.errors import InputError
from causalconcept.models.pretrained import final_linear
from causalconcept.models.tensor_layouts import TensorLayout
from causalconcept.models.wrappers import hugging_face_part, text_config, unwrapped_name

Change = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class HookPoint:
    """A place in a network's forward pass.

    Attributes:
        module: The module's name.
        at_input: Whether to hook its input instead of its output.
        blocks: For a numbered layer, the name of the list of transformer blocks.
        below: How many of those blocks lie below the hook point, so that ψ can skip them.
        pooled: Whether the module is the final linear layer, and so all of ψ.
        call: Which call of the module in one forward pass, where layers share weights.
        calls: How often one forward pass calls it.
        layout: The order of the activations' axes.
    """

    module: str
    at_input: bool = False
    blocks: str | None = None
    below: int = 0
    pooled: bool = False
    call: int = 0
    calls: int = 1
    layout: TensorLayout = field(default_factory=TensorLayout)

    def attach(self, network: nn.Module, change: Change) -> ExitStack:
        """Register the hook, and return a context manager that removes it on exit.

        Args:
            network: The network to hook.
            change: Maps the activations to those that the forward pass continues with.
        """
        module, hook, handles = network.get_submodule(self.module), _Hook(self, change), ExitStack()
        if self.calls > 1:
            handles.enter_context(network.register_forward_pre_hook(hook.start))
        if self.at_input:
            handles.enter_context(module.register_forward_pre_hook(hook.before, with_kwargs=True))
        else:
            handles.enter_context(module.register_forward_hook(hook.after))
        return handles


@dataclass(eq=False)
class _Hook:
    point: HookPoint
    change: Change
    # Calls so far, by thread, as the replicas of a `DataParallel` share their hooks.
    seen: dict[int, int] = field(default_factory=dict)

    def start(self, *_: Any) -> None:
        self.seen.clear()

    def before(self, _: nn.Module, args: Any, kwargs: dict[str, Any]) -> Any:
        if args:
            return (self._changed(args[0]), *args[1:]), kwargs
        name = activations_keyword(kwargs)
        return args, kwargs | {name: self._changed(kwargs[name])}

    def after(self, _: nn.Module, __: Any, output: Any) -> Any:
        if isinstance(output, dict | list):
            first = next(iter(output)) if isinstance(output, dict) else 0
            output[first] = self._changed(output[first])
            return output
        if isinstance(output, tuple):
            parts = (self._changed(output[0]), *output[1:])
            return output._make(parts) if hasattr(output, "_make") else parts
        return self._changed(output)

    def _changed(self, values: Tensor) -> Tensor:
        point = self.point
        if point.calls > 1:
            call = self.seen.get(get_ident(), 0)
            self.seen[get_ident()] = (call + 1) % point.calls
            if call != point.call:
                return values
        return point.layout.apply(self.change, values)


def activations_keyword(kwargs: dict[str, Any]) -> str:
    """Which keyword argument of a block holds its activations."""
    return next((name for name in ("hidden_states", "x") if name in kwargs), next(iter(kwargs)))


def default_layers(network: nn.Module, lowest: bool) -> Iterator[int | str]:
    """Yield the layers to try if the user names none, best first.

    The first is a third of the way up, where tokens are contextualised but the prediction is not
    yet formed. With `lowest`, it is the embeddings. Networks that pool their tokens early fall back
    to a lower layer.
    """
    try:
        third = max(1, round(len(_stack(network).blocks) / 3))
        yield from (0, third) if lowest else (third, 0)
    except InputError:
        if not isinstance(network, PreTrainedModel):
            raise
    if embeddings := _word_embeddings(network):
        yield embeddings


def context_layers(network: nn.Module) -> list[int]:
    """The layers at which Knockout looks for context: a third and two thirds of the way up."""
    depth = len(_stack(network).blocks)
    return sorted({max(1, round(depth * thirds / 3)) for thirds in (1, 2)} - {depth})


def find_hook_point(network: nn.Module, layer: int | str) -> HookPoint:
    """Resolve a layer: k is the output of the k-th block, 0 the embeddings, a string a module."""
    if isinstance(layer, str):
        names = [name for name, _ in network.named_modules() if name]
        if (name := unwrapped_name(network, layer)) not in names:
            close = ", ".join(get_close_matches(layer, names, 3, 0))
            raise InputError(f"The model has no layer called '{layer}'; the closest are {close}.")
        return HookPoint(name)
    stack = _stack(network)
    depth = len(stack.blocks)
    if not 0 <= layer <= depth:
        raise InputError(f"The model has no layer {layer}; choose one from 0 to {depth}.")
    if stack.in_parts and layer == 0:
        return find_hook_point(network, _word_embeddings(network))
    at_input = layer < depth and not stack.in_parts
    index = layer if at_input else layer - 1
    name = stack.blocks[index]
    call, calls = stack.blocks[:index].count(name), stack.blocks.count(name)
    below = 0 if stack.in_parts or calls > 1 or name != f"{stack.name}.{index}" else index
    return HookPoint(name, at_input, stack.name, below, call=call, calls=calls)


def is_inside_a_block(network: nn.Module, point: HookPoint) -> bool:
    """Whether the hook point is a submodule of a transformer block."""
    with suppress(InputError):
        return point.module.startswith(tuple(f"{name}." for name in _stack(network).blocks))
    return False


def pooled_hook_point(network: Any) -> HookPoint:
    """The hook point at the input of a classifier's final linear layer.

    Args:
        network: A Hugging Face sequence classifier.
    """
    return HookPoint(final_linear(network), at_input=True, pooled=True)


def input_module(network: Any) -> nn.Module:
    """Return the module that takes `input_ids`: an encoder-decoder's encoder, or else the network.

    Args:
        network: Any network.
    """
    config = getattr(network, "config", None)
    return network.get_encoder() if getattr(config, "is_encoder_decoder", False) else network


@dataclass(frozen=True)
class _Stack:
    """A network's transformer blocks; in an encoder-decoder, the encoder's."""

    name: str
    blocks: list[str]  # the module of each layer; layers may share one
    in_parts: bool = False  # as in XLM: a list for each sublayer, of which this is the last


def _stack(network: nn.Module) -> _Stack:
    names = {module: name for name, module in network.named_modules()}
    core = input_module(hugging_face_part(network))
    config = text_config(core) or text_config(hugging_face_part(network))
    depth = getattr(config, "num_hidden_layers", None) or 0
    # A multimodal network has a second stack for images.
    text_model = next(
        (part for part in core.modules() if getattr(part, "config", 0) is config), core
    )
    lists = {
        names[part]: [names[block] for block in _flattened(part)]
        for part in text_model.modules()
        if isinstance(part, nn.ModuleList) and len(part)
    }
    if whole := [name for name, blocks in lists.items() if len(blocks) == depth]:
        steps = [name for name in whole if name.rpartition(".")[0] == whole[0].rpartition(".")[0]]
        return _Stack(steps[-1], lists[steps[-1]], len(steps) > 1)
    for name, blocks in lists.items():
        if depth and depth % len(blocks) == 0:
            return _Stack(name, [block for block in blocks for _ in range(depth // len(blocks))])
    some = ", ".join([name for name in names.values() if name][:8])
    raise InputError(f"This model has no numbered layers; give the layer by name, such as {some}.")


def _flattened(blocks: nn.Module) -> list[nn.Module]:
    if not isinstance(blocks, nn.ModuleList):
        return [blocks]
    return [block for part in blocks for block in _flattened(part)]


def _word_embeddings(network: Any) -> str:
    """The name of the token embedding module, or "" if none is found."""
    names = {module: name for name, module in network.named_modules()}
    core: Any = input_module(hugging_face_part(network))
    with suppress(AttributeError, NotImplementedError, KeyError):
        return names[core.get_input_embeddings()]
    return next((name for name in names.values() if name.endswith("embeddings")), "")
