"""The stage's rows of measures.csv."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from workflow.experiments.socrat_jobs import EXAMPLES, PERTURBERS, TRANSLATORS
from workflow.report.socrat.alignment_tables import review_precisions
from workflow.report.socrat.results import BASELINES, SocratResults

Row = dict[str, Any]


def socrat_rows(results: SocratResults) -> Iterator[Row]:
    for row in (*_alignments(results), *_bias(results), *_reviews(results)):
        if row["value"] is not None:
            yield row | {"seed": results.config.seed}


def _alignments(results: SocratResults) -> Iterator[Row]:
    for model in ("speller", *TRANSLATORS):
        spelling, found = model == "speller", results.found("align", model)
        place = {
            "dataset": _dataset(results, "nettalk" if spelling else "hansards"),
            "model": model,
        }
        for method, count, values in results.alignments(model):
            # A baseline has no perturbations, and stands beside the most that SOCRAT had.
            name = f"g2p_{count or max(results.socrat.counts)}" if spelling else "translation"
            default = "edits" if spelling else "masked_lm"
            values = values | {"scored_share": found["scored_share"]}
            yield from _rows(name, place, _method(method, default), values)


def _bias(results: SocratResults) -> Iterator[Row]:
    for model in EXAMPLES["bias"]:
        place = {"dataset": _dataset(results, "tatoeba"), "model": model}
        found = results.found("bias", model)
        yield from _rows(
            "bias", place, None, {key: found[key] for key in found if key not in PERTURBERS}
        )
        for name in filter(found.__contains__, PERTURBERS):
            yield from _rows("bias", place, _method(name, "masked_lm"), found[name])


def _reviews(results: SocratResults) -> Iterator[Row]:
    sentiment = results.config.sentiment_data
    planted = results.config.datasets[sentiment].source == "planted"
    place = {"dataset": sentiment if planted else "yelp_hat", "model": "bert"}
    runs = {run["method"]: run for run in results.runs("short_reviews")}
    for method, precisions in review_precisions(results).items():
        values = (
            {"failed": 1}
            if isinstance(precisions, str)
            else {"average_precision": np.mean(precisions)}
        )
        layer = {key: runs.get(method, {}).get(key) for key in ("layer", "n_concepts")}
        yield from _rows("short_reviews", place | layer, method, values)


def _dataset(results: SocratResults, name: str) -> str:
    return f"generated_{name}" if results.socrat.data[name].generated else name


def _method(name: str, default: str) -> str:
    return name if name in BASELINES else "socrat" if name == default else f"socrat_{name}"


def _rows(experiment: str, place: Row, method: str | None, values: Row) -> Iterator[Row]:
    for measure, value in values.items():
        figure = value[0] if isinstance(value, list) else value
        yield {
            "experiment": experiment,
            **place,
            "method": method,
            "measure": measure,
            "value": figure,
        }
