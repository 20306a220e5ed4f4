"""The leaderboard's rows of measures.csv. Published rows are not this run's, and stay out."""

from collections.abc import Iterator
from typing import Any

from workflow.experiments.leaderboard_jobs import EDITS, ORACLE, WORD_SCORES
from workflow.report.leaderboard.results import LeaderboardResults

Row = dict[str, Any]
_MEASURES = {"searched": "causal_score", "default": "causal_score_default"}


def leaderboard_rows(results: LeaderboardResults) -> Iterator[Row]:
    def row(experiment: str, task: str, method: str, seed: str, measure: str, value: float) -> Row:
        model = "cnn" if results.plan["tasks"][task] == "shapes" else "encoder"
        key = {"experiment": experiment, "dataset": task, "model": model, "method": method}
        return key | {"seed": int(seed), "measure": measure, "value": value}

    for task in results.plan["tasks"]:
        for method, standing in results.local.items():
            for seed, fits in standing.fits[task].items():
                for settings, measure in _MEASURES.items():
                    fit = fits[settings]
                    found = ("failed", 1) if "crashed" in fit else (measure, fit["score"])
                    where = {key: fit["trial"][key] for key in ("layer", "n_concepts")}
                    yield row("leaderboard", task, method, seed, *found) | where
        for seed, versions in _values(results, f"audit-{task}").items():
            for own in versions:
                method = f"{ORACLE}_{own['spoiling']}_{own['level']}"
                yield row("leaderboard_audit", task, method, seed, "causal_score", own["score"])
    for seed, scorers in _values(results, WORD_SCORES).items():
        for method, values in scorers.items():
            yield from (row(WORD_SCORES, EDITS, method, seed, *found) for found in values.items())


def _values(results: LeaderboardResults, record: str) -> dict[str, Any]:
    return results.values(record) if record in results.records else {}
