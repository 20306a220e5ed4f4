"""Splitting a network at a layer, with a check that ψ(φ(x)) is the network's own output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.errors import InputError, first_line, is_out_of_memory
from causalconcept.models.callers import ClassifierCaller, classifier_caller
from causalconcept.models.first_token import keep_to_first_token
from causalconcept.models.hooked import Batching, HookedHead, HookedModel
from causalconcept.models.hooks import HookPoint, find_hook_point, pooled_hook_point
from causalconcept.models.layouts import Layout, find_layout
from causalconcept.models.split import Batch, Head, LinearHead, SplitModel, Task

# What a network raises when it is given inputs, or run in a way, that it was not written for.
FAILURES = (RuntimeError, TypeError, ValueError, LookupError, AttributeError, AssertionError)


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
    keep_tokens: bool = False,
) -> HookedModel:
    """Split any network by hooks, with the cheapest ψ that gives its own logits on `probe`.

    With `keep_tokens`, activations carry their tokens, so the text may pass around the layer too.
    """
    model = HookedModel(network, caller, point, task)
    alone = [probe.select([row], length) for row, length in enumerate(probe.mask.sum(1).tolist())]
    with explained_failure(), _counted(network.get_submodule(point.module)) as calls:
        wanted = torch.cat([model(example) for example in alone])
    if not wanted.isfinite().all():
        raise InputError("The model's output is not a number; check its weights.")
    model.point = replace(point, calls=max(1, len(calls) // len(alone)))
    with explained_failure():
        _find_shape(model, alone[0])
    model.relevance_rule = "gradient_x_input" if model.pooled else "token_scores"
    model.stand_in, model.keeps_tokens = alone[-1], keep_tokens and not model.pooled

    def agrees() -> bool:
        gap = (model.head.logits(model.phi(probe)) - wanted).abs().max()
        return bool(gap <= 1e-3 * wanted.std(0).max() + 1e-4 * wanted.abs().max())

    if choose_route(model, agrees):
        return model
    if model.keeps_tokens:
        raise InputError(
            "Even run whole, the model does not give the same answer twice; switch off what is "
            "random in it, such as dropout that ignores evaluation mode."
        )
    raise InputError(
        f"The model's output depends on more than the layer '{point.module}'; choose a layer that "
        "everything passes through once."
    )


def choose_route(model: HookedModel, agrees: Callable[[], bool]) -> bool:
    """Keep the model's way to run ψ if it `agrees`, or else move on to the first slower that does.

    If none does, the model is left as it was.
    """
    start, before = model.route, (model.batching, getattr(model, "head", None))
    for number, (batching, make_head) in list(enumerate(_routes(model)))[start:]:
        if number > start or before[1] is None:
            model.route, model.batching = number, batching
            model.head = make_head(model)
        try:
            if agrees():
                return True
        except FAILURES as error:
            if is_out_of_memory(error):
                model.route, model.batching = start, before[0]
                model.head = before[1] or model.head
                raise
    if before[1] is not None:
        model.route, model.batching, model.head = start, before[0], before[1]
    return False


@contextmanager
def explained_failure() -> Iterator[None]:
    """Turn a network's failure on its tokenizer's output into an `InputError`."""
    try:
        yield
    except FAILURES as error:
        if isinstance(error, InputError) or is_out_of_memory(error):
            raise
        raise InputError(
            f"The model fails on its tokenizer's output ({first_line(error)}); it must map token "
            "ids [texts, tokens] to logits [texts, classes]."
        ) from error


def _routes(model: HookedModel) -> list[tuple[Batching, Callable[[HookedModel], Head]]]:
    """The ways to batch texts and to build ψ, cheapest first. The last is the model as it is."""
    heads = [_without_lower_blocks, _with_first_block] if model.point.below else []
    heads = [_final_linear] if model.point.pooled else [*heads, _whole]
    batchings = list(Batching)[0 if model.caller.pads else 1 :]
    return [(batching, head) for batching in batchings for head in heads]


def _final_linear(model: HookedModel) -> Head:
    final: Any = model.network.get_submodule(model.point.module)
    return LinearHead(final)


def _without_lower_blocks(model: HookedModel) -> Head:
    head = _whole(model)
    head.skip_blocks()
    # Only for users' models: the benchmark trains through ψ, which would magnify the rounding.
    if model.keeps_tokens:
        with suppress(*FAILURES):
            twice = model.stand_in.select([0, 0], model.stand_in.mask.shape[1])
            keep_to_first_token(head, model.phi(twice))
    return head


def _with_first_block(model: HookedModel) -> Head:
    """T5's first block makes the position bias for all the others."""
    head = _whole(model)
    head.remove_blocks(1)
    return head


def _whole(model: HookedModel) -> HookedHead:
    return HookedHead(model, None if model.keeps_tokens else model.stand_in)


@contextmanager
def _counted(module: nn.Module) -> Iterator[list[None]]:
    calls: list[None] = []
    with module.register_forward_pre_hook(lambda *_: calls.append(None)):
        yield calls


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


def _layout(model: HookedModel, example: Batch) -> Layout | None:
    point = model.point
    if (layout := find_layout(model.activations, example)) or not point.blocks:
        return layout
    # High up, a token may have spread to all positions, but they are still those of the bottom.
    lowest = replace(point, module=f"{point.blocks}.0", at_input=True, call=0)
    bottom = HookedModel(model.network, model.caller, lowest, model.task)
    with suppress(InputError):
        if bottom.activations(example).shape == model.activations(example).shape:
            return find_layout(bottom.activations, example)
    return None
