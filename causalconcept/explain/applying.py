"""Explaining texts with fitted concepts."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from causalconcept.explain.fitting import Fit, encode_rows
from causalconcept.explain.keywords import keyword_form
from causalconcept.explain.lens import Reading, read_batch
from causalconcept.explain.results import Explanation, Presence
from causalconcept.models.encoding import Encoded, batch_of, lengths_of
from causalconcept.models.split import Task
from causalconcept.models.subject import Subject
from causalconcept.reading.rows import Row
from causalconcept.runtime.batching import each_batch, sorted_batches
from causalconcept.runtime.progress import progress

SHOWN_WORDS = 4
_ROWS_AT_ONCE = 512


def explain_rows(
    subject: Subject, fit: Fit, rows: Sequence[Row], batch_size: int | None
) -> list[Explanation]:
    found = _stream(subject, fit, rows, batch_size)
    return list(progress(found, "explaining", len(rows)))


def _stream(
    subject: Subject, fit: Fit, rows: Sequence[Row], batch_size: int | None
) -> Iterator[Explanation]:
    """In any order. No activation outlives its batch."""
    step = max(_ROWS_AT_ONCE, batch_size or 0)
    # Rows of a like length share a part, so that little of a batch is padding.
    rows = sorted(rows, key=lambda row: -sum(map(len, row.parts)))
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        encoded = encode_rows(subject, part)
        lengths = lengths_of(encoded)
        batches = lengths.argsort().split(batch_size) if batch_size else sorted_batches(lengths)
        for _, found in each_batch(batches, partial(_explain_batch, subject, fit, part, encoded)):
            yield from found


def _explain_batch(
    subject: Subject, fit: Fit, rows: Sequence[Row], encoded: list[Encoded], places: Tensor
) -> list[Explanation]:
    model, texts = subject.model, [encoded[place] for place in places]
    hidden = model.phi(batch_of(texts).to(model.hardware.device))
    readings = read_batch(model, fit.lens.concepts, fit.lens.order, hidden, texts)
    outputs = zip(places, texts, readings, model.head(hidden).cpu(), strict=True)
    return [
        explain_row(subject, fit, rows[place], text, reading, probabilities)
        for place, text, reading, probabilities in outputs
    ]


def explain_row(
    subject: Subject, fit: Fit, row: Row, text: Encoded, reading: Reading, probabilities: Tensor
) -> Explanation:
    labels, task = subject.labels, subject.model.task
    predicted = task.predict(probabilities)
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
        probabilities=dict(zip(labels, _rounded(probabilities), strict=True)),
        label=row.label,
        words=text.words,
        scores=_rounded(fit.lens.word_support(reading.words, classes)),
        concepts=_present(fit, text.words, reading),
        cut=text.cut,
    )


def _present(fit: Fit, words: list[str], reading: Reading) -> list[Presence]:
    thresholds, found = fit.lens.thresholds, []
    for concept in (reading.whole > thresholds).nonzero()[:, 0].tolist():
        scores, keywords = reading.words[:, concept].tolist(), fit.concepts[concept].keywords
        level = float(thresholds[concept])
        above = [place for place, score in enumerate(scores) if score > level]
        # Attention can copy a concept to every word of a text, so its keywords come first.
        above.sort(key=lambda place: (keyword_form(words[place]) not in keywords, -scores[place]))
        score = round(float(reading.whole[concept]), 6)
        found.append(Presence(id=concept, score=score, words=sorted(above[:SHOWN_WORDS])))
    return found


def _rounded(values: Tensor) -> list[float]:
    return [round(value, 6) for value in values.tolist()]
