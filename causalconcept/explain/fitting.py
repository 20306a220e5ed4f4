"""Fitting concepts on a sample of the texts, ranking them and finding their keywords."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from causalconcept.activations import Activations, collect
from causalconcept.attribution.phrases import name_concepts, typical_terms, without_repeats
from causalconcept.attribution.sample import Sample
from causalconcept.attribution.scoring import ConceptScorer, TextScores, locate, score_batch
from causalconcept.concepts.causal import CausalConcept
from causalconcept.concepts.context_gates import ContextGates
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.knockout import Knockout
from causalconcept.concepts.reliance import Reliance
from causalconcept.concepts.thresholds import presence_thresholds
from causalconcept.errors import InputError, MethodFailedError
from causalconcept.explain.diagnostics import find_cautions
from causalconcept.explain.ranking import measure_concepts
from causalconcept.measures.erasure import ablated_outputs
from causalconcept.models.hooked import HookedModel
from causalconcept.models.hooks import context_layers
from causalconcept.models.wrapped import WrappedModel
from causalconcept.results import Concept, Effect

METHODS: dict[str, ConceptMethod] = {
    "knockout": Knockout(),
    "reliance": Reliance(max_positions=20_000),
    "causalconcept": CausalConcept(relative_autoencoding=True),
}
# By default these use the embedding layer, and the others the layer at a third of the depth.
AT_EMBEDDINGS = ("knockout",)
# Of these methods, only CausalConcept uses the budget on text.
BUDGET = Budget(steps=400, batch_size=6, learning_rate=4e-3, warmup_steps=1000)


@dataclass(frozen=True)
class Fit:
    """An explainer's fitted state: everything that is saved, apart from the model's `Setup`."""

    method: str
    seed: int
    texts: int
    scorer: ConceptScorer
    concepts: list[Concept]
    control: Effect
    cautions: list[str]
    # "gradient", or "concepts" for a pooled layer and for explainers saved without this key.
    word_scores: str = "concepts"


def split_above(wrapped: WrappedModel) -> None:
    """Split a model at the layers where Knockout looks for context, as far as that can be done."""
    for layer in context_layers(wrapped.model.network) if wrapped.setup.layer == 0 else ():
        with suppress(InputError):
            if not (model := wrapped.split_at(layer)).pooled:
                wrapped.above[layer] = model


def fit_concepts(
    wrapped: WrappedModel, sample: Sample, method: str, count: int, seed: int
) -> tuple[Fit, list[TextScores]]:
    """Fit up to `count` concepts and rank them. Also return their scores in each sampled text."""
    model, data = wrapped.model, sample.activations
    concepts, above = _find_concepts(wrapped, sample, METHODS[method], count, seed)
    places, splits = locate(concepts, above), [(wrapped.above[at], above[at]) for at in above]
    explained = [*concepts.explained, *range(len(concepts.directions), len(places))]
    by_row: dict[int, TextScores] = {}
    for rows, hidden in data.batches("scoring words"):
        encoded = [sample.encoded[row] for row in rows]
        batch_scores = score_batch(model, concepts, explained, hidden, encoded, splits)
        by_row |= dict(zip(rows.tolist(), batch_scores, strict=True))
    scores = torch.stack([by_row[row].whole for row in range(len(data))])
    thresholds, mean = presence_thresholds(scores), data.mean()
    if concepts.present_above is not None:
        thresholds.fill_(concepts.present_above)
    present = scores > thresholds
    ablations = [partial(_ablated, wrapped, mean, *places[concept]) for concept in explained]
    measured, control = measure_concepts(ablations, present, mean, model.head, data, seed)
    ranks = sorted(range(len(explained)), key=lambda index: -measured[index].effect.mean)
    text_scores = [by_row[row].select(ranks) for row in range(len(data))]
    floors = torch.cat([scored.words for scored in text_scores]).median(0).values
    support = torch.stack([measured[index].support for index in ranks])
    order, levels = [explained[index] for index in ranks], thresholds[ranks]
    scorer = ConceptScorer(
        concepts, mean, order, levels, floors.minimum(levels / 2), support, above
    )
    layers = [places[concept][0] for concept in order]
    contexts = [rank for rank, layer in enumerate(layers) if layer]
    keywords = name_concepts(sample.encoded, [own.terms for own in text_scores], levels, contexts)
    if concepts.present_above is not None:
        keywords = without_repeats(keywords)
    described = [
        Concept(
            id=rank,
            keywords=keywords[rank]
            or _token_names(wrapped, data, scorer, rank)
            or typical_terms(sample.encoded, present[:, index]),
            pushes_toward=_pushes_toward(support[rank], wrapped.labels),
            effect=measured[index].effect,
            effect_where_present=round(measured[index].where_present, 6),
            beats_control=measured[index].beats_control,
            share=float(present[:, index].double().mean()),
            layer=layers[rank] or wrapped.setup.layer,
        )
        for rank, index in enumerate(ranks)
    ]
    cautions = list(find_cautions(described, data.probabilities, model.task))
    source = "concepts" if model.pooled else "gradient"
    return Fit(method, seed, len(data), scorer, described, control, cautions, source), text_scores


def _find_concepts(
    wrapped: WrappedModel, sample: Sample, method: ConceptMethod, count: int, seed: int
) -> tuple[Concepts, dict[int, ContextGates]]:
    """Return the concepts at the model's own layer and above, and drop the splits without any."""
    models: dict[Any, HookedModel] = {wrapped.setup.layer: wrapped.model, **wrapped.above}
    try:
        with torch.enable_grad():
            found: dict[Any, Any] = method.fit_layers(
                sample.activations, models, count, BUDGET, seed
            )
    except MethodFailedError as error:
        raise InputError(f"No concepts were found, as {error}; try another layer.") from error
    concepts = found.pop(wrapped.setup.layer)
    wrapped.above = {layer: wrapped.above[layer] for layer in found}
    if found:
        wrapped.check([row.parts for row in sample.rows], sample.encoded)
    return concepts, found


def _ablated(
    wrapped: WrappedModel,
    mean: Tensor,
    layer: int | None,
    concepts: Concepts,
    index: int,
    data: Activations,
) -> Tensor:
    """The probabilities of `data` without one concept, which is at `layer` if that is not None."""
    model = wrapped.model
    if layer is not None:
        model = wrapped.above[layer]
        data = collect(model, data.inputs, probabilities=data.probabilities).to(str(data.device))
    return ablated_outputs(concepts.ablation_fn([index], mean), model.head, data)


def _token_names(
    wrapped: WrappedModel, data: Activations, scorer: ConceptScorer, rank: int
) -> list[str]:
    """Name a concept that fires on no word, but on a line break or the like, by that token."""
    layer, concepts, index = locate(scorer.concepts, scorer.above)[scorer.order[rank]]
    if layer or data.tokens is None:
        return []
    parts = data.values.split(data.batch_positions)
    scores = torch.cat([concepts.encode(part.to(data.device))[:, index].cpu() for part in parts])
    top = scores.argmax() if data.ignored is None else scores.masked_fill(data.ignored, -1).argmax()
    text = wrapped.encoder.tokenizer.decode([int(data.tokens[top, 0])], skip_special_tokens=True)
    return [text.strip() or repr(text)] if text else []


def _pushes_toward(support: torch.Tensor, labels: Sequence[str]) -> str | None:
    """Return the class that ablation lowers most, or None if that is only rounding noise."""
    return labels[int(support.argmax())] if support.max() > 1e-5 else None
