"""The relevance rules that map concepts back to tokens or pixels (§3.3 of the paper).

A model only names its rule and does not import this module, so editing a rule makes Snakemake
retrain nothing.
"""

from collections.abc import Callable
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
    """Return each token's or pixel's relevance to each target, by the model's own rule.

    Args:
        model: The split classifier.
        example: A batch of one unpadded example.
        targets: The concepts to attribute.

    Returns:
        `[targets, tokens]` or `[targets, height, width]`.
    """
    rule = getattr(type(model), "relevance", None) or _RULES[model.relevance_rule]
    return rule(model, example, targets)


def _token_scores(model: SplitModel, example: Batch, targets: Targets) -> Tensor:
    """At a layer with one activation per token, use each token's concept score."""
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
    # A mean over tokens weights every position equally, so every row of the rollout counts.
    return attention.rollout(maps).mean(1)


@torch.enable_grad()
def _grad_cam(model: Any, example: Batch, targets: Targets) -> Tensor:
    totals, features = model.feature_map(example)
    return model.over_image(grad_cam(targets.directions @ totals, features))


@torch.enable_grad()
def _gradient_x_input(model: Any, example: Batch, targets: Targets) -> Tensor:
    """Gradient × input at the word embeddings (the largest `nn.Embedding`). Not in the paper."""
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

    def capture(values: Tensor) -> Tensor:
        embedded.append(values.detach().requires_grad_())
        return embedded[-1].clone()

    with HookPoint(max(tables, key=tables.__getitem__)).attach(model.network, capture):
        outputs = targets.directions @ model.phi(example).values[0, 0]
    (gradients,) = attention.map_gradients(outputs, embedded[:1])
    return (gradients * embedded[0].detach()).sum(-1).reshape(len(outputs), -1)


_RULES: dict[str, Callable[[Any, Batch, Targets], Tensor]] = {
    "token_scores": _token_scores,
    "bert_lrp": _bert_lrp,
    "attention_rollout": _attention_rollout,
    "grad_cam": _grad_cam,
    "gradient_x_input": _gradient_x_input,
}
