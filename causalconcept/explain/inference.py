"""Explaining texts with fitted concepts."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from causalconcept.attribution.explanations import make_explanation
from causalconcept.attribution.integrated import attribute_words
from causalconcept.attribution.keywords import keyword_form
from causalconcept.attribution.sample import Sample
from causalconcept.attribution.scoring import TextScores, score_batch
from causalconcept.explain.fitting import Fit
from causalconcept.models.network import encode_rows
from causalconcept.models.split import Hidden, Task
from causalconcept.models.wrapped import WrappedModel
from causalconcept.reading.rows import Row
from causalconcept.results import Explanation, Presence
from causalconcept.runtime.batching import each_batch, sorted_batches
from causalconcept.runtime.progress import progress
from causalconcept.text.tokens import Encoded, batch_of, lengths_of

SHOWN_WORDS = 4
_ROWS_AT_ONCE = 512


def explain_rows(
    wrapped: WrappedModel, fit: Fit, rows: Sequence[Row], batch_size: int | None
) -> list[Explanation]:
    found = _stream(wrapped, fit, rows, batch_size)
    return list(progress(found, "explaining", len(rows)))


def _stream(
    wrapped: WrappedModel, fit: Fit, rows: Sequence[Row], batch_size: int | None
) -> Iterator[Explanation]:
    """Yield the rows' explanations in any order, keeping no activation beyond its batch."""
    step = max(_ROWS_AT_ONCE, batch_size or 0)
    # Rows of a like length share a part, so that little of a batch is padding.
    rows = sorted(rows, key=lambda row: -sum(map(len, row.parts)))
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        encoded = encode_rows(wrapped, part)
        lengths = lengths_of(encoded)
        # The first part has the longest texts, and the last the shortest.
        if start == 0 or start + step >= len(rows):
            wrapped.check([row.parts for row in part], encoded)
        batches = lengths.argsort().split(batch_size) if batch_size else sorted_batches(lengths)
        for _, found in each_batch(batches, partial(_explain_batch, wrapped, fit, part, encoded)):
            yield from found


def explain_sample(
    wrapped: WrappedModel, fit: Fit, sample: Sample, scores: list[TextScores]
) -> list[Explanation]:
    """Explain the texts that were fitted on, from the activations that fitting kept."""
    data = sample.activations

    def explain(places: Tensor, hidden: Hidden) -> list[Explanation]:
        rows = [sample.rows[place] for place in places]
        texts = [sample.encoded[place] for place in places]
        scored = [scores[place] for place in places]
        return _describe(wrapped, fit, rows, texts, scored, hidden, data.probabilities[places])

    return [item for _, found in data.map("attributing", explain) for item in found]


def _explain_batch(
    wrapped: WrappedModel, fit: Fit, rows: Sequence[Row], encoded: list[Encoded], places: Tensor
) -> list[Explanation]:
    model, texts = wrapped.model, [encoded[place] for place in places]
    hidden = model.phi(batch_of(texts).to(model.hardware.device))
    scored = list(score_batch(model, fit.scorer.concepts, fit.scorer.order, hidden, texts))
    part = [rows[place] for place in places]
    return _describe(wrapped, fit, part, texts, scored, hidden, model.head(hidden))


def _describe(
    wrapped: WrappedModel,
    fit: Fit,
    rows: list[Row],
    texts: list[Encoded],
    scored: list[TextScores],
    hidden: Hidden,
    outputs: Tensor,
) -> list[Explanation]:
    """Describe a batch, from its concepts' scores and the model's probabilities, `outputs`."""
    if fit.word_scores == "gradient":
        support = attribute_words(wrapped.model, hidden, outputs, fit.scorer.mean, texts)
    else:
        support = [
            fit.scorer.word_support(own.words, _supported(wrapped.model.task, output))
            for own, output in zip(scored, outputs.cpu(), strict=True)
        ]
    present = (_present(fit, text.words, own) for text, own in zip(texts, scored, strict=True))
    described = zip(rows, texts, outputs.cpu(), support, present, strict=True)
    return [make_explanation(wrapped, *parts) for parts in described]


def _supported(task: Task, output: Tensor) -> Tensor:
    predicted = task.predict(output)
    if task is Task.SINGLE_LABEL:
        return torch.eye(len(output))[predicted]
    # Where no label is predicted, a word supports that by speaking against them all.
    return predicted.float() if predicted.any() else -torch.ones(len(output))


def _present(fit: Fit, words: list[str], scored: TextScores) -> list[Presence]:
    thresholds, found = fit.scorer.thresholds, []
    for concept in (scored.whole > thresholds).nonzero()[:, 0].tolist():
        scores, keywords = scored.words[:, concept].tolist(), fit.concepts[concept].keywords
        level = float(thresholds[concept])
        above = [place for place, score in enumerate(scores) if score > level]
        # Attention can copy a concept to every word of a text, so its keywords come first.
        above.sort(key=lambda place: (keyword_form(words[place]) not in keywords, -scores[place]))
        score = round(float(scored.whole[concept]), 6)
        found.append(Presence(id=concept, score=score, words=sorted(above[:SHOWN_WORDS])))
    return found
