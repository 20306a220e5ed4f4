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
from causalconcept.concepts.sensitivity import attribute_tokens
from causalconcept.explain.fitting import Fit
from causalconcept.models.network import encode_rows
from causalconcept.models.split import Task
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
    """Explain the fitted sample from its cached attributions and concept `scores`."""
    outputs = sample.activations.probabilities.cpu()
    by_token = map(sample.attributions, range(len(outputs)))
    found = zip(sample.rows, sample.encoded, scores, by_token, outputs, strict=True)
    return [_describe(wrapped, fit, *parts) for parts in found]


def _explain_batch(
    wrapped: WrappedModel, fit: Fit, rows: Sequence[Row], encoded: list[Encoded], indices: Tensor
) -> list[Explanation]:
    model, scorer, texts = wrapped.model, fit.scorer, [encoded[index] for index in indices]
    hidden = model.phi(batch := batch_of(texts).to(model.hardware.device))
    above = [(wrapped.above[layer], gates) for layer, gates in scorer.above.items()]
    scores = score_batch(model, scorer.concepts, scorer.order, hidden, texts, above)
    outputs, by_token = model.head(hidden), torch.empty(len(texts), 0)
    if fit.word_scores == "gradient":
        scored = hidden.mask & ~model.ignored_positions(hidden, batch)
        by_token = attribute_tokens(model.head, hidden, scored, outputs, scorer.mean)
    chunk = [rows[index] for index in indices]
    found = zip(chunk, texts, scores, by_token, outputs.cpu(), strict=True)
    return [_describe(wrapped, fit, *parts) for parts in found]


def _describe(
    wrapped: WrappedModel,
    fit: Fit,
    row: Row,
    text: Encoded,
    scored: TextScores,
    by_token: Tensor,
    output: Tensor,
) -> Explanation:
    """Build a text's explanation from its concept scores, attributions and probabilities."""
    if fit.word_scores == "gradient":
        support = attribute_words(by_token, output, wrapped.task, text)
    else:
        support = fit.scorer.word_support(scored.words, _class_weights(wrapped.task, output))
    return make_explanation(wrapped, row, text, output, support, _present(fit, text, scored))


def _class_weights(task: Task, output: Tensor) -> Tensor:
    predicted = task.predict(output)
    if task is Task.SINGLE_LABEL:
        return torch.eye(len(output))[predicted]
    # If no label is predicted, a word supports that by lowering all of them.
    return predicted.float() if predicted.any() else -torch.ones(len(output))


def _present(fit: Fit, text: Encoded, scored: TextScores) -> list[Presence]:
    thresholds, words, found = fit.scorer.thresholds, text.words, []
    for concept in (scored.whole > thresholds).nonzero()[:, 0].tolist():
        scores, keywords = scored.words[:, concept].tolist(), fit.concepts[concept].keywords
        threshold = float(thresholds[concept])
        above = [index for index, score in enumerate(scores) if score > threshold]
        if not above:
            # It fires on punctuation alone, so show the words that this is attached to.
            above = text.term_words()[scored.terms[:, concept] > threshold].unique().tolist()
        # Attention can copy a concept to every word of a text, so its keywords come first.
        above.sort(key=lambda index: (keyword_form(words[index]) not in keywords, -scores[index]))
        score = round(float(scored.whole[concept]), 6)
        found.append(Presence(id=concept, score=score, words=sorted(above[:SHOWN_WORDS])))
    return found
