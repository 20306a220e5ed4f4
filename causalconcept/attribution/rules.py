"""The rules that trace concepts back to tokens or pixels (§3.3 of the paper).

A model names its rule, and holds none of this code, so an edit here trains nothing again.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from causalconcept.attribution import attention
from causalconcept.attribution.bert_lrp import BertRelevance
from causalconcept.attribution.gradcam import grad_cam
from causalconcept.errors import InputError
from causalconcept.models.hooks import HookPoint
from causalconcept.models.split import Batch, SplitModel, Targets

_BERT_RELEVANCE: WeakKeyDictionary[SplitModel, BertRelevance] = WeakKeyDictionary()


def relevance(model: SplitModel, example: Batch, targets: Targets) -> Tensor:
    """What each token or pixel of one unpadded example gives to each target.

    The result is `[targets, tokens]` or `[targets, height, width]`.
    """
    rule = getattr(type(model), "relevance", None) or _RULES[model.relevance_rule]
    return rule(model, example, targets)


def _token_scores(model: SplitModel, example: Batch, targets: Targets) -> Tensor:
    """Where each token has an activation, its own score."""
    return targets.score(model.phi(example).values[0]).T


def _bert_lrp(model: Any, example: Batch, targets: Targets) -> Tensor:
    if model not in _BERT_RELEVANCE:
        _BERT_RELEVANCE[model] = BertRelevance(model.network.bert)
    return _BERT_RELEVANCE[model](example.inputs[0], targets.directions)


@torch.enable_grad()
def _attention_rollout(model: Any, example: Batch, targets: Targets) -> Tensor:
    state, encoder, cross = model.attention_maps(example)
    maps = attention.weighted_attention(targets.directions @ state, encoder + cross)
    if cross:
        return attention.encoder_decoder_relevance(maps[: len(encoder)], maps[len(encoder) :])
    # A mean over tokens reads every position alike, so every row of the rollout counts.
    return attention.rollout(maps).mean(1)


@torch.enable_grad()
def _grad_cam(model: Any, example: Batch, targets: Targets) -> Tensor:
    totals, features = model.feature_map(example)
    return model.over_image(grad_cam(targets.directions @ totals, features))


@torch.enable_grad()
def _gradient_x_input(model: Any, example: Batch, targets: Targets) -> Tensor:
    """At the word embeddings, which are the largest table. Not in the paper."""
    tables = {
        name: module.num_embeddings
        for name, module in model.network.named_modules()
        if isinstance(module, nn.Embedding)
    }
    if not tables:
        raise InputError(
            "The model has no nn.Embedding to trace words to; choose a layer with a vector for "
            "each token."
        )
    embedded: list[Tensor] = []

    def watch(values: Tensor) -> Tensor:
        embedded.append(values.detach().requires_grad_())
        return embedded[-1].clone()

    with HookPoint(max(tables, key=tables.__getitem__)).attach(model.network, watch):
        outputs = targets.directions @ model.phi(example).values[0, 0]
    gradient = partial(torch.autograd.grad, inputs=embedded[0], retain_graph=True)
    gradients = torch.stack([gradient(output)[0] for output in outputs])
    return (gradients * embedded[0].detach()).sum(-1).flatten(1)


_RULES: dict[str, Callable[[Any, Batch, Targets], Tensor]] = {
    "token_scores": _token_scores,
    "bert_lrp": _bert_lrp,
    "attention_rollout": _attention_rollout,
    "grad_cam": _grad_cam,
    "gradient_x_input": _gradient_x_input,
}
