"""Splitting a network at a layer, with a check that ψ(φ(x)) is the network's own output."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.errors import InputError
from causalconcept.models.batched import NONDETERMINISTIC, model_errors, unbatch
from causalconcept.models.forward_adapters import ForwardAdapter, classifier_adapter
from causalconcept.models.hooked import HookedModel
from causalconcept.models.hooks import HookPoint, find_hook_point, pooled_hook_point
from causalconcept.models.split import Batch, SplitModel, Task
from causalconcept.models.tensor_layouts import TensorLayout, find_layout


def split_classifier(network: Any, layer: int | str, probe: Batch) -> SplitModel:
    """Split a Hugging Face classifier as the paper does, so that it can still be trained.

    The last layer, by its number or as "last", gives the pooled vector that the final linear layer
    reads. Lower ones give tokens. `probe` holds a few texts of different lengths.
    """
    config, probe = network.config, probe.to(network.device)
    pooled = layer in ("last", getattr(config, "num_hidden_layers", None))
    point = pooled_hook_point(network) if pooled else find_hook_point(network, layer)
    if config.model_type == "bert" and not config.is_decoder and (pooled or point.blocks):
        # The paper's relevance rule is BERT's own, and by hand the last layer costs little.
        from causalconcept.models.bert import SplitBert

        return SplitBert(network, None if pooled else int(layer))
    return split_network(network.eval(), classifier_adapter(network, None, probe), point, probe)


@torch.no_grad()
def split_network(
    network: nn.Module,
    adapter: ForwardAdapter,
    point: HookPoint,
    probe: Batch,
    task: Task = Task.SINGLE_LABEL,
    keep_tokens: bool = False,
) -> HookedModel:
    """Split any network by hooks, with the cheapest ψ that gives its own logits on `probe`.

    With `keep_tokens`, activations carry their tokens, so the text may pass around the layer too.
    """
    model = HookedModel(network, adapter, point, task)
    alone, calls = unbatch(probe), list[None]()
    module = network.get_submodule(point.module)
    with module.register_forward_pre_hook(lambda *_: calls.append(None)):
        wanted = model.unbatched_logits(probe)
    model.point = replace(point, calls=max(1, len(calls) // len(alone)))
    with model_errors():
        _find_shape(model, alone[0])
    model.relevance_rule = "gradient_x_input" if model.pooled else "token_scores"
    model.stand_in, model.keeps_tokens = alone[-1], keep_tokens and not model.pooled
    if model.calibrate(probe, wanted):
        return model
    if model.keeps_tokens:
        raise InputError(NONDETERMINISTIC)
    raise InputError(
        f"The model's output depends on more than the layer '{point.module}'; choose a layer that "
        "everything passes through once."
    )


def _find_shape(model: HookedModel, example: Batch) -> None:
    """Tell `model` that its layer gives one vector for a text, or else how it lays out tokens."""
    values: object = model.activations(example)
    shape = tuple(values.shape) if isinstance(values, Tensor) else ()
    if shape[:-1] == (1,):
        model.pooled = True
    elif len(shape) == 3 and (layout := _layout(model, example)):
        model.point = replace(model.point, layout=layout)
    else:
        raise InputError(
            f"The layer '{model.point.module}' gives neither [texts, tokens, width] nor "
            "[texts, width]; choose one that does."
        )


def _layout(model: HookedModel, example: Batch) -> TensorLayout | None:
    point = model.point
    if (layout := find_layout(model.activations, example)) or not point.blocks:
        return layout
    # High up, a token may have spread to all positions, but they are still those of the bottom.
    lowest = replace(point, module=f"{point.blocks}.0", at_input=True, call=0)
    bottom = HookedModel(model.network, model.adapter, lowest, model.task)
    with suppress(InputError):
        if bottom.activations(example).shape == model.activations(example).shape:
            return find_layout(bottom.activations, example)
    return None
