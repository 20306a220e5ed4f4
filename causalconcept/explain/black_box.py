"""Explaining a function or a scikit-learn pipeline: checks and cues, without concepts."""

import random
from collections.abc import Sequence
from dataclasses import replace

from causalconcept.explain.audit import Audit
from causalconcept.explain.explanations import Explanations
from causalconcept.models.predictor import Predictor
from causalconcept.reading.rows import Row
from causalconcept.results import Explanation
from causalconcept.shortcuts.queries import choose_plan

# Under a cap, the texts and the edits shrink together.
_STEPS, _TEXTS_PER_STEP = 50, 50


def explain_black_box(
    predictor: Predictor, rows: Sequence[Row], skipped: int, audit: Audit, max_queries: int | None
) -> Explanations:
    """Predict the rows, or as many as the cap allows. Checks and cues follow on first use."""
    distinct = list(dict.fromkeys(row.parts for row in rows))
    # The first text has been sent already.
    distinct[1:] = random.Random(audit.seed).sample(distinct[1:], len(distinct[1:]))
    plans = [(len(distinct), audit)]
    plans += [
        (min(len(distinct), step * _TEXTS_PER_STEP), replace(audit, effort=step / _STEPS))
        for step in range(_STEPS, 0, -1)
    ]
    count, audit = choose_plan(
        plans, lambda plan: plan[0] + plan[1].most_queries(predictor), max_queries
    )
    kept = set(distinct[:count])
    rows = [row for row in rows if row.parts in kept]
    outputs = predictor([row.parts for row in rows], "reading the texts")
    items = [
        Explanation(
            row=row.number,
            text=row.parts[0],
            text_pair=row.parts[1] if len(row.parts) > 1 else None,
            prediction=predictor.class_names(decisions),
            probabilities=dict(zip(predictor.labels, (round(p, 6) for p in values), strict=True)),
            label=row.label,
            words=(words := " ".join(row.parts).split()),
            scores=[0.0] * len(words),
            concepts=[],
            cut=False,
        )
        for row, values, decisions in zip(
            rows, outputs.probabilities.tolist(), outputs.decisions, strict=True
        )
    ]
    return Explanations(predictor, None, items, skipped, audit)
