"""Splitting a network at a layer, with a check that ψ(φ(x)) is the network's own output."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.errors import InputError
from causalconcept.models.batched import NONDETERMINISTIC, model_errors, unbatch
from causalconcept.models.forward_adapters import ForwardAdapter, set_padding, wants_types
from causalconcept.models.hooked import HookedModel
from causalconcept.models.hooks import HookPoint, find_hook_point, pooled_hook_point
from causalconcept.models.split import Batch, SplitModel, Task
from causalconcept.models.tensor_layouts import TensorLayout, find_layout


def split_classifier(network: Any, layer: int | str, batch: Batch) -> SplitModel:
    """Split a Hugging Face classifier as the paper does. The result can still be trained.

    Args:
        network: The classifier.
        layer: A block's number or a module's name. The last block, or "last", means the pooled
            vector that the final linear layer reads.
        batch: A few texts of different lengths, to check the split on.
    """
    config, batch = network.config, batch.to(network.device)
    pooled = layer in ("last", getattr(config, "num_hidden_layers", None))
    point = pooled_hook_point(network) if pooled else find_hook_point(network, layer)
    if config.model_type == "bert" and not config.is_decoder and (pooled or point.blocks):
        # The paper's LRP rule is specific to BERT, and this split is faster than hooks.
        from causalconcept.models.bert import SplitBert

        return SplitBert(network, None if pooled else int(layer))
    config.use_cache = False
    set_padding(config, None, batch)
    adapter = ForwardAdapter(config.pad_token_id, wants_types(network, None))
    return split_network(network.eval(), adapter, point, batch)


@torch.no_grad()
def split_network(
    network: nn.Module,
    adapter: ForwardAdapter,
    point: HookPoint,
    batch: Batch,
    task: Task = Task.SINGLE_LABEL,
    keep_tokens: bool = False,
) -> HookedModel:
    """Split any network with hooks, choosing the fastest ψ that reproduces its logits on `batch`.

    With `keep_tokens`, ψ gets the real tokens too, so information may also bypass the layer.
    """
    model = HookedModel(network, adapter, point, task)
    alone, calls = unbatch(batch), list[None]()
    module = network.get_submodule(point.module)
    with module.register_forward_pre_hook(lambda *_: calls.append(None)):
        wanted = model.unbatched_logits(batch)
    model.point = replace(point, calls=max(1, len(calls) // len(alone)))
    with model_errors():
        _find_shape(model, alone[0])
    model.relevance_rule = "gradient_x_input" if model.pooled else "token_scores"
    model.stand_in, model.keeps_tokens = alone[-1], keep_tokens and not model.pooled
    if model.calibrate(batch, wanted):
        return model
    if model.keeps_tokens:
        raise InputError(NONDETERMINISTIC)
    raise InputError(
        f"The model's output depends on more than the layer '{point.module}'; choose a layer that "
        "everything passes through once."
    )


def _find_shape(model: HookedModel, example: Batch) -> None:
    """Set `model.pooled` if the layer gives one vector per text, or else find its tensor layout."""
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
    # In a high layer one token affects every position, so take the first block's layout.
    lowest = replace(point, module=f"{point.blocks}.0", at_input=True, call=0)
    bottom = HookedModel(model.network, model.adapter, lowest, model.task)
    with suppress(InputError):
        if bottom.activations(example).shape == model.activations(example).shape:
            return find_layout(bottom.activations, example)
    return None
