"""From every run's estimates to the means, intervals and paired differences of the report."""

from typing import Any

import numpy as np

from workflow.evaluation.resampling import summary
from workflow.evidence.claims import Lookup, claims, pooled_experiments
from workflow.evidence.samples import Samples
from workflow.experiments.evidence import CONTROL, GROUND_TRUTH
from workflow.experiments.paper_values import PaperValues

GROUP = ("dataset", "model", "layer", "n_concepts", "method")
# Each difference is a method's value of a measure minus another method's.
DIFFERENCES = {
    "ace_less_causalconcept": ("ace", "causalconcept"),
    "delta_acc_less_causalconcept": ("delta_acc", "causalconcept"),
    "top_three_less_control": ("erased_top_three", CONTROL),
}
OVER_GROUND_TRUTH = ("f1", "f1_by_ice", "rank_correlation", "rank_correlation_by_ice")
OVERALL = ("ace", "erased_effect", "largest_cosine")
_PAPER_TABLES = {"main": "1", "ablation": "3", "human": "4", "shapes": "5", "layers": "layers"}


def summarise(samples: Samples, paper: PaperValues, ground_truth: list[str]) -> dict[str, Any]:
    """`ground_truth` names the experiments that count in the mean F1."""
    pooled = pooled_experiments(ground_truth)

    def get(experiment: str, measure: str, **wanted: Any) -> np.ndarray:
        if experiment in pooled:
            return samples.over_datasets(pooled[experiment], measure, **wanted)
        return samples.get(experiment, measure, **wanted)

    papers = _paper_lookup(paper)
    config, unmeasured = paper.config, np.zeros(1 + samples.resamples)
    return {
        "groups": {name: _groups(samples, name) for name in samples.experiments},
        "ground_truth": ground_truth,
        "methods": {
            method: _of_method(samples, get, method, config.evidence.default_method)
            for method in samples.choices("main", "method")
        },
        "claims": [
            {
                "kind": claim.kind,
                "text": claim.text,
                "statistic": claim.statistic,
                "paper": None if np.isnan(figure := claim.compute(papers)) else float(figure),
                "ours": summary(unmeasured + claim.compute(get)),
            }
            for claim in claims(config)
        ],
    }


def _groups(samples: Samples, experiment: str) -> list[dict[str, Any]]:
    grouped: dict[tuple[Any, ...], list[str]] = {}
    for run in samples.experiments[experiment]:
        grouped.setdefault(tuple(run[key] for key in GROUP), []).append(run["name"])
    groups = []
    for key, runs in grouped.items():
        where = dict(zip(GROUP, key, strict=True))
        names = sorted({measure for run in runs for measure in samples.estimates.get(run, {})})
        found = {name: samples.get(experiment, name, **where) for name in names}
        for name, (measure, other) in DIFFERENCES.items():
            if measure in found and where["method"] != other:
                theirs = samples.get(experiment, measure, **{**where, "method": other})
                found[name] = found[measure] - theirs
        summaries = _summaries(found)
        groups.append({**where, "runs": runs, "measures": summaries})
    return groups


def _of_method(samples: Samples, get: Lookup, method: str, default: str) -> dict[str, Any]:
    found = {name: get("overall", name, method=method) for name in OVERALL}
    found |= {name: get("ground_truth", name, method=method) for name in OVER_GROUND_TRUTH}
    for name in GROUND_TRUTH:
        found[f"f1_{name}"] = samples.over_datasets([name], "f1", method)
    if method != default:
        found["f1_less_default"] = found["f1"] - get("ground_truth", "f1", method=default)
    return _summaries(found)


def _summaries(found: dict[str, np.ndarray]) -> dict[str, list[float]]:
    return {name: interval for name, estimate in found.items() if (interval := summary(estimate))}


def _paper_lookup(paper: PaperValues) -> Lookup:
    def get(experiment: str, measure: str, zero_if_failed: bool = False, **wanted: Any) -> float:
        model = "cnn" if experiment == "shapes" else "bert"
        wanted = {"dataset": paper.config.topic_data, "model": model} | wanted
        return next(iter(paper.all(_PAPER_TABLES.get(experiment, ""), measure, **wanted)), np.nan)

    return get
