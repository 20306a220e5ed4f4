"""Splitting a network at a layer, with a check that ψ(φ(x)) is the network's own output."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.errors import InputError, first_line
from causalconcept.models.callers import ClassifierCaller, classifier_caller
from causalconcept.models.hooked import HookedHead, HookedModel
from causalconcept.models.hooks import HookPoint, find_hook_point, pooled_hook_point
from causalconcept.models.split import Batch, Head, LinearHead, SplitModel, Task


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
    return split_network(network.eval(), classifier_caller(network, None, probe), point, probe)


@torch.no_grad()
def split_network(
    network: nn.Module,
    caller: ClassifierCaller,
    point: HookPoint,
    probe: Batch,
    task: Task = Task.SINGLE_LABEL,
) -> HookedModel:
    """Split any network by hooks, with the cheapest ψ that gives its own logits on `probe`."""
    model = HookedModel(network, caller, point, task)
    alone = [probe.select([row], length) for row, length in enumerate(probe.mask.sum(1).tolist())]
    try:
        wanted = torch.cat([model(example) for example in alone])
    except InputError:
        raise
    except (RuntimeError, TypeError, ValueError, IndexError, KeyError, AttributeError) as error:
        raise InputError(
            f"The model fails on its tokenizer's output ({first_line(error)}); it must map token "
            "ids [texts, tokens] to logits [texts, classes]."
        ) from error
    model.pooled = _is_pooled(model.activations(alone[0]), alone[0], point)
    model.relevance_rule = "gradient_x_input" if model.pooled else "token_scores"
    hidden = model.phi(probe)
    for head in _heads(model, alone[-1]):
        model.head = head
        with suppress(RuntimeError, TypeError, ValueError, IndexError):
            gap = (model.head.logits(hidden) - wanted).abs().max()
            if gap <= 1e-3 * wanted.std(0).max() + 1e-4 * wanted.abs().max():
                return model
    raise InputError(
        f"The model's output depends on more than the layer '{point.module}'; choose a layer that "
        "everything passes through once."
    )


def _heads(model: HookedModel, stand_in: Batch) -> Iterator[Head]:
    """What may be ψ, cheapest first."""
    point = model.point
    if point.pooled:
        final: Any = model.network.get_submodule(point.module)
        yield LinearHead(final)
        return
    # T5's first block makes the position bias for all the others.
    for skipped in (range(point.below), range(1, point.below), range(0)):
        yield HookedHead(model, stand_in, skipped)


def _is_pooled(values: object, example: Batch, point: HookPoint) -> bool:
    shape = tuple(values.shape) if isinstance(values, Tensor) else ()
    if shape[:-1] not in ((1,), example.mask.shape):
        raise InputError(
            f"The layer '{point.module}' gives neither [texts, tokens, width] nor [texts, width]; "
            "choose one that does."
        )
    return len(shape) == 2
