"""What `probe` and `repair` do with their arguments before any edit."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

from causalconcept.models.predictor import Predictor
from causalconcept.models.task import Task
from causalconcept.reading.labels import match_labels
from causalconcept.reading.rows import Parts, Row, number_rows


def shuffled_rows(parts: Sequence[Parts], seed: int) -> list[Row]:
    """A repeated text is no further evidence, and is kept once."""
    rows = number_rows(parts, None)
    return list({row.parts: row for row in random.Random(seed).sample(rows, len(rows))}.values())


def with_labels(
    rows: Sequence[Row],
    parts: Sequence[Parts],
    labels: Iterable[Any] | None,
    predictor: Predictor,
) -> list[Row]:
    multi_label = predictor.task is Task.MULTI_LABEL
    matched = None if labels is None else match_labels(labels, predictor.labels, multi_label)
    labelled = {row.number: row for row in number_rows(parts, matched)}
    return [labelled[row.number] for row in rows]
