"""Fitting concepts on a sample of the texts, ranking them and finding their keywords."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from causalconcept.activations import Activations
from causalconcept.attribution import scoring
from causalconcept.attribution.keywords import find_keywords
from causalconcept.attribution.sample import Sample
from causalconcept.attribution.scoring import ConceptScorer, TextScores
from causalconcept.concepts.causal import CausalConcept
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.concepts.knockout import Knockout
from causalconcept.concepts.reliance import Reliance
from causalconcept.concepts.thresholds import presence_thresholds
from causalconcept.errors import InputError, MethodFailedError
from causalconcept.explain.diagnostics import find_cautions
from causalconcept.explain.ranking import measure_concepts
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
BUDGET = Budget(steps=200, batch_size=6, learning_rate=1e-3, warmup_steps=1000)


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


def fit_concepts(
    wrapped: WrappedModel, sample: Sample, method: str, count: int, seed: int
) -> tuple[Fit, list[TextScores]]:
    """Fit `count` concepts and rank them. Also return their scores in each text of the sample."""
    model, data = wrapped.model, sample.activations
    _check_gradient(wrapped, data)
    try:
        with torch.enable_grad():
            concepts = METHODS[method].fit(data, model.head, count, BUDGET, seed)
    except MethodFailedError as error:
        raise InputError(f"No concepts were found, as {error}; try another layer.") from error
    explained = concepts.explained
    by_row: dict[int, TextScores] = {}
    for rows, hidden in data.batches("scoring words"):
        encoded = [sample.encoded[row] for row in rows]
        batch_scores = scoring.score_batch(model, concepts, explained, hidden, encoded)
        by_row |= dict(zip(rows.tolist(), batch_scores, strict=True))
    scores = torch.stack([by_row[row].whole for row in range(len(data))])
    thresholds, mean = presence_thresholds(scores), data.mean()
    present = scores > thresholds
    ablations = [concepts.ablation_fn([concept], mean) for concept in explained]
    measured, control = measure_concepts(ablations, present, mean, model.head, data, seed)
    ranks = sorted(range(len(explained)), key=lambda index: -measured[index].effect.mean)
    text_scores = [by_row[row].select(ranks) for row in range(len(data))]
    floors = torch.cat([scored.words for scored in text_scores]).median(0).values
    support = torch.stack([measured[index].support for index in ranks])
    order = [explained[index] for index in ranks]
    scorer = ConceptScorer(
        concepts, mean, order, thresholds[ranks], floors.minimum(thresholds[ranks] / 2), support
    )
    words = [text.by_terms().words for text in sample.encoded]
    keywords = find_keywords(words, [scored.terms for scored in text_scores], scorer.thresholds)
    described = [
        Concept(
            id=rank,
            keywords=list(keywords[rank]),
            pushes_toward=_pushes_toward(support[rank], wrapped.labels),
            effect=measured[index].effect,
            effect_where_present=round(measured[index].where_present, 6),
            beats_control=measured[index].beats_control,
            share=float(present[:, index].double().mean()),
        )
        for rank, index in enumerate(ranks)
    ]
    cautions = list(find_cautions(described, data.probabilities, model.task))
    source = "concepts" if model.pooled else "gradient"
    return Fit(method, seed, len(data), scorer, described, control, cautions, source), text_scores


@torch.enable_grad()
def _check_gradient(wrapped: WrappedModel, data: Activations) -> None:
    hidden = data.batch(data.lengths.argmin()[None])
    values = hidden.values.requires_grad_()
    total = wrapped.model.head.logits(hidden.with_values(values)).sum()
    # A quantized layer's output has `requires_grad`, but passes no gradient back.
    if not total.requires_grad or torch.autograd.grad(total, values, allow_unused=True)[0] is None:
        raise InputError(
            f"No gradient leads from the model's output back to the layer {wrapped.setup.layer!r}, "
            "as under no_grad, detach or quantising; choose a layer above that."
        )


def _pushes_toward(support: torch.Tensor, labels: Sequence[str]) -> str | None:
    """Return the class that ablation lowers most, or None if that is only rounding noise."""
    return labels[int(support.argmax())] if support.max() > 1e-5 else None
