"""The job `intervals`: pool the seeds into means, paired differences and each claim's figure."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workflow.config.loading import recorded
from workflow.evaluation.resampling import load_estimates, summary
from workflow.jobs.job import Job
from workflow.jobs.records import read_record
from workflow.paper.claims import OVERALL, Claim, Lookup, claims
from workflow.paper.config import PaperConfig
from workflow.paper.experiments import CONTROL
from workflow.paper.paper_values import PaperValues
from workflow.paper.samples import Samples

GROUP = ("dataset", "model", "layer", "n_concepts", "method")
# Each difference is a method's value of a measure minus another method's.
DIFFERENCES = {
    "ace_less_causalconcept": ("ace", "causalconcept"),
    "delta_acc_less_causalconcept": ("delta_acc", "causalconcept"),
    "ace_resampled_less_causalconcept": ("ace_resampled", "causalconcept"),
    "top_three_less_control": ("erased_top_three", CONTROL),
}
_PAPER_TABLES = {"main": "1", "ablation": "3", "human": "4", "shapes": "5", "layers": "layers"}


def pool_seeds(job: Job) -> None:
    plan, estimates = read_record(job.input.plan), load_estimates(job.input.estimates)
    config, runs = recorded(PaperConfig, plan["settings"]), plan["values"]["runs"]
    for file in job.input.coherence:
        for run, scores in read_record(file)["values"].items():
            if run in estimates:
                estimates[run] |= {name: np.array([score]) for name, score in scores.items()}
    experiments = {
        experiment: [runs[name] for name in names]
        for experiment, names in plan["values"]["experiments"].items()
    }
    datasets = {Path(file).stem: read_record(file) for file in job.input.datasets}
    samples = Samples(experiments, estimates, config.evidence.resamples)
    job.values = summarise(samples, config, PaperValues(config, datasets))


def summarise(samples: Samples, config: PaperConfig, paper: PaperValues) -> dict[str, Any]:
    """Return each group's means, and the figures of the claims about these experiments."""
    at_hand = {*samples.experiments, *([OVERALL] if "main" in samples.experiments else [])}
    return {
        "groups": {name: _groups(samples, name) for name in samples.experiments},
        "claims": [
            _figures(claim, claim.compute, samples, paper)
            for claim in claims(config)
            if claim.compute and {experiment for experiment, *_ in claim.reads()} <= at_hand
        ],
    }


def _figures(
    claim: Claim, compute: Callable[[Lookup], Any], samples: Samples, paper: PaperValues
) -> dict[str, Any]:
    def estimate(of: Samples) -> np.ndarray:
        def get(experiment: str, measure: str, **wanted: Any) -> np.ndarray:
            if experiment == OVERALL:
                return of.over_cells("main", measure, **wanted)
            return of.get(experiment, measure, **wanted)

        return np.zeros(1 + of.resamples) + compute(get)

    ours, by_rows = estimate(samples), estimate(replace(samples, resampling_seeds=False))
    varies = np.isfinite(ours[0]) and np.nanvar(ours) > 0
    return {
        "kind": claim.kind,
        "text": claim.text,
        "statistic": claim.statistic,
        "paper": None if np.isnan(figure := compute(_paper_lookup(paper))) else float(figure),
        "ours": summary(ours),
        "share_of_rows": round(min(1, np.nanvar(by_rows) / np.nanvar(ours)), 3) if varies else 0,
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
        summaries = {name: ends for name, each in found.items() if (ends := summary(each))}
        groups.append({**where, "runs": runs, "measures": summaries})
    return groups


def _paper_lookup(paper: PaperValues) -> Lookup:
    def get(experiment: str, measure: str, zero_if_failed: bool = False, **wanted: Any) -> float:
        model = "cnn" if experiment == "shapes" else "bert"
        wanted = {"dataset": paper.config.topic_data, "model": model} | wanted
        # The paper has only one kind of removal.
        table, measure = _PAPER_TABLES.get(experiment, ""), measure.removesuffix("_resampled")
        return next(iter(paper.all(table, measure, **wanted)), np.nan)

    return get
