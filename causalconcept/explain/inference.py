"""Inference: explaining texts with fitted concepts."""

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
_CHUNK_ROWS = 512


def explain_rows(
    wrapped: WrappedModel, fit: Fit, rows: Sequence[Row], batch_size: int | None
) -> list[Explanation]:
    """Run the model on `rows`, and return their explanations in any order."""
    return list(progress(_stream(wrapped, fit, rows, batch_size), "explaining", len(rows)))


def _stream(
    wrapped: WrappedModel, fit: Fit, rows: Sequence[Row], batch_size: int | None
) -> Iterator[Explanation]:
    """Yield the explanations, keeping no activations beyond their batch."""
    step = max(_CHUNK_ROWS, batch_size or 0)
    # Sorted by length, to reduce padding.
    rows = sorted(rows, key=lambda row: -sum(map(len, row.parts)))
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]
        encoded = encode_rows(wrapped, chunk)
        lengths = lengths_of(encoded)
        # Run the parity check on the longest texts and on the shortest.
        if start == 0 or start + step >= len(rows):
            wrapped.check([row.parts for row in chunk], encoded)
        batches = lengths.argsort().split(batch_size) if batch_size else sorted_batches(lengths)
        for _, found in each_batch(batches, partial(_explain_batch, wrapped, fit, chunk, encoded)):
            yield from found


def explain_sample(
    wrapped: WrappedModel, fit: Fit, sample: Sample, scores: list[TextScores]
) -> list[Explanation]:
    """Explain the fitted sample from its cached activations and concept `scores`."""
    data = sample.activations

    def explain(indices: Tensor, hidden: Hidden) -> list[Explanation]:
        rows = [sample.rows[index] for index in indices]
        texts = [sample.encoded[index] for index in indices]
        scored = [scores[index] for index in indices]
        return _describe(wrapped, fit, rows, texts, scored, hidden, data.probabilities[indices])

    return [item for _, found in data.map("attributing", explain) for item in found]


def _explain_batch(
    wrapped: WrappedModel, fit: Fit, rows: Sequence[Row], encoded: list[Encoded], indices: Tensor
) -> list[Explanation]:
    model, texts = wrapped.model, [encoded[index] for index in indices]
    hidden = model.phi(batch_of(texts).to(model.hardware.device))
    scored = list(score_batch(model, fit.scorer.concepts, fit.scorer.order, hidden, texts))
    chunk = [rows[index] for index in indices]
    return _describe(wrapped, fit, chunk, texts, scored, hidden, model.head(hidden))


def _describe(
    wrapped: WrappedModel,
    fit: Fit,
    rows: list[Row],
    texts: list[Encoded],
    scored: list[TextScores],
    hidden: Hidden,
    outputs: Tensor,
) -> list[Explanation]:
    """Build a batch's explanations from its concept scores and its probabilities, `outputs`."""
    if fit.word_scores == "gradient":
        support = attribute_words(wrapped.model, hidden, outputs, fit.scorer.mean, texts)
    else:
        support = [
            fit.scorer.word_support(text_scores.words, _class_weights(wrapped.model.task, output))
            for text_scores, output in zip(scored, outputs.cpu(), strict=True)
        ]
    present = (
        _present(fit, text.words, text_scores)
        for text, text_scores in zip(texts, scored, strict=True)
    )
    described = zip(rows, texts, outputs.cpu(), support, present, strict=True)
    return [make_explanation(wrapped, *parts) for parts in described]


def _class_weights(task: Task, output: Tensor) -> Tensor:
    predicted = task.predict(output)
    if task is Task.SINGLE_LABEL:
        return torch.eye(len(output))[predicted]
    # If no label is predicted, a word supports that by lowering all of them.
    return predicted.float() if predicted.any() else -torch.ones(len(output))


def _present(fit: Fit, words: list[str], scored: TextScores) -> list[Presence]:
    thresholds, found = fit.scorer.thresholds, []
    for concept in (scored.whole > thresholds).nonzero()[:, 0].tolist():
        scores, keywords = scored.words[:, concept].tolist(), fit.concepts[concept].keywords
        threshold = float(thresholds[concept])
        above = [index for index, score in enumerate(scores) if score > threshold]
        # Attention can copy a concept to every word of a text, so its keywords come first.
        above.sort(key=lambda index: (keyword_form(words[index]) not in keywords, -scores[index]))
        score = round(float(scored.whole[concept]), 6)
        found.append(Presence(id=concept, score=score, words=sorted(above[:SHOWN_WORDS])))
    return found
