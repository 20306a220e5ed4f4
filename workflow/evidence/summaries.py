"""From every run's estimates to the means, intervals and paired differences of the report."""

from typing import Any

import numpy as np

from workflow.evidence.claims import Lookup, claims
from workflow.evidence.plan import CONTROL, GROUND_TRUTH
from workflow.evidence.resampling import summary
from workflow.evidence.samples import Samples
from workflow.paper_figures import paper_figures
from workflow.settings import Settings

GROUP = ("dataset", "model", "layer", "n_concepts", "method")
# Each difference is a method's value of a measure minus another method's.
DIFFERENCES = {
    "ace_less_causalconcept": ("ace", "causalconcept"),
    "delta_acc_less_causalconcept": ("delta_acc", "causalconcept"),
    "top_three_less_control": ("erased_top_three", CONTROL),
}
DECIDING = ("f1", "f1_by_ice", "rank_correlation", "rank_correlation_by_ice")
OVERALL = ("ace", "erased_effect", "largest_cosine")
_PAPER_TABLES = {"main": "1", "ablation": "3", "human": "4", "shapes": "5", "layers": "layers"}


def summarise(samples: Samples, settings: Settings, ground_truth: list[str]) -> dict[str, Any]:
    """`ground_truth` names the experiments that count in the deciding figure."""
    pooled = {"deciding": ground_truth, "overall": ["main"]}

    def get(experiment: str, measure: str, **wanted: Any) -> np.ndarray:
        if experiment in pooled:
            return samples.over_datasets(pooled[experiment], measure, **wanted)
        return samples.get(experiment, measure, **wanted)

    paper, unmeasured = _paper_lookup(settings), np.zeros(1 + samples.resamples)
    return {
        "groups": {name: _groups(samples, name) for name in samples.experiments},
        "ground_truth": ground_truth,
        "methods": {
            method: _of_method(samples, get, method, settings["evidence"]["default_method"])
            for method in samples.choices("main", "method")
        },
        "claims": [
            {
                "kind": claim.kind,
                "text": claim.text,
                "statistic": claim.statistic,
                "paper": None if np.isnan(figure := claim.compute(paper)) else float(figure),
                "ours": summary(unmeasured + claim.compute(get)),
            }
            for claim in claims(settings)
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
        summaries = {name: one for name, estimate in found.items() if (one := summary(estimate))}
        groups.append({**where, "runs": runs, "measures": summaries})
    return groups


def _of_method(samples: Samples, get: Lookup, method: str, default: str) -> dict[str, Any]:
    found = {name: get("overall", name, method=method) for name in OVERALL}
    found |= {name: get("deciding", name, method=method) for name in DECIDING}
    for name in GROUND_TRUTH:
        found[f"f1_{name}"] = samples.over_datasets([name], "f1", method)
    if method != default:
        found["f1_less_default"] = found["f1"] - get("deciding", "f1", method=default)
    return {name: one for name, estimate in found.items() if (one := summary(estimate))}


def _paper_lookup(settings: Settings) -> Lookup:
    def get(experiment: str, measure: str, zero_if_failed: bool = False, **wanted: Any) -> float:
        table = _PAPER_TABLES.get(experiment, "")
        return next(iter(paper_figures(settings, table, measure, **wanted)), np.nan)

    return get
