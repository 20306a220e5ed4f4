"""Preparing the texts, labels and model options that `probe`, `repair` and `compare` are given."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

from causalconcept.models.predictor import Predictor
from causalconcept.models.setup import Setup, word_list
from causalconcept.models.task import Task
from causalconcept.reading.labels import match_labels
from causalconcept.reading.rows import Parts, Row, number_rows


def shuffled_rows(parts: Sequence[Parts], seed: int) -> list[Row]:
    """Shuffle the texts, dropping empty ones and duplicates, which add no evidence."""
    rows = number_rows(parts, None)
    return list({row.parts: row for row in random.Random(seed).sample(rows, len(rows))}.values())


def setup_for(
    rows: Sequence[Row],
    max_length: int | None,
    prompt: str | None,
    label_words: Sequence[str] | None,
    label_names: Sequence[str] | None,
    multi_label: bool,
) -> Setup:
    """Gather the model options for these texts, which may be pairs."""
    limit, pair = max_length and int(max_length), len(rows[0].parts) == 2
    words, names = word_list(label_words), word_list(label_names)
    return Setup(None, limit, pair, prompt, words, names, multi_label)


def with_labels(
    rows: Sequence[Row],
    parts: Sequence[Parts],
    labels: Iterable[Any] | None,
    predictor: Predictor,
) -> list[Row]:
    """Attach the labels to `rows`. `labels` has one for each of the original texts, `parts`."""
    multi_label = predictor.task is Task.MULTI_LABEL
    matched = None if labels is None else match_labels(labels, predictor.labels, multi_label)
    labelled = {row.number: row for row in number_rows(parts, matched)}
    return [labelled[row.number] for row in rows]
