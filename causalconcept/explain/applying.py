"""Explaining texts with fitted concepts."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from causalconcept.attribution.keywords import keyword_form
from causalconcept.attribution.scoring import TextScores, score_batch
from causalconcept.explain.fitting import Fit, encode_rows
from causalconcept.models.split import Task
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


def _explain_batch(
    wrapped: WrappedModel, fit: Fit, rows: Sequence[Row], encoded: list[Encoded], places: Tensor
) -> list[Explanation]:
    model, texts = wrapped.model, [encoded[place] for place in places]
    hidden = model.phi(batch_of(texts).to(model.hardware.device))
    text_scores = score_batch(model, fit.scorer.concepts, fit.scorer.order, hidden, texts)
    part = [rows[place] for place in places]
    scored = zip(part, texts, text_scores, model.head(hidden).cpu(), strict=True)
    return [explain_row(wrapped, fit, *row) for row in scored]


def explain_row(
    wrapped: WrappedModel, fit: Fit, row: Row, text: Encoded, scored: TextScores, output: Tensor
) -> Explanation:
    """Describe one text, from its concepts' scores and the model's probabilities, `output`."""
    labels, task = wrapped.labels, wrapped.model.task
    predicted = task.predict(output)
    prediction: str | list[str]
    if task is Task.SINGLE_LABEL:
        prediction, classes = labels[predicted], torch.eye(len(labels))[predicted]
    else:
        prediction = [label for label, on in zip(labels, predicted, strict=True) if on]
        # Where no label is predicted, a word supports that by speaking against them all.
        classes = predicted.float() if prediction else -torch.ones(len(labels))
    return Explanation(
        row=row.number,
        text=row.parts[0],
        text_pair=row.parts[1] if len(row.parts) > 1 else None,
        prediction=prediction,
        probabilities=dict(zip(labels, _rounded(output), strict=True)),
        label=row.label,
        words=text.words,
        scores=_rounded(fit.scorer.word_support(scored.words, classes)),
        concepts=_present(fit, text.words, scored),
        cut=text.cut,
    )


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


def _rounded(values: Tensor) -> list[float]:
    return [round(value, 6) for value in values.tolist()]
