"""The leaderboard's records as measures, and each method's mean over the tasks that count."""

import json
from collections.abc import Iterator
from functools import cached_property
from statistics import mean

import pandas as pd

from workflow.config.fields import Json
from workflow.leaderboard.config import LeaderboardConfig
from workflow.leaderboard.plan import (
    CONTROLS,
    EDITS,
    KINDS,
    LOOKUP,
    ORACLE,
    PUBLISHED_ROWS,
    WORD_SCORES,
    applies,
)
from workflow.report.intervals import Estimate, mean_over_tasks
from workflow.report.measures import Measures, Row
from workflow.report.results import Results

# A task counts if the oracle's score is this far above each control's.
CLEAR_LEAD = 0.25
# A context task also needs this accuracy where a factor is, this score from the oracle, and at most
# this share of that from the lookup.
LEARNED, SOLVED, LOOKUP_SHARE = 0.9, 0.8, 0.25
# Published rows are comparable if the oracle scores within this of its published score.
ORACLE_TOLERANCE = 0.1
_MEASURES = {"searched": "causal_score", "default": "causal_score_default"}
_KEPT = ("score", "detection", "seconds", "crashed", "no_result")
KIND_LABELS = {
    "shapes": "Shapes",
    "planted": "Planted text",
    "shortcut": "Shortcuts",
    "context": "Context",
}
_TASKS = {
    "shapes": "Shapes, p_cor {}",
    "planted": "Planted text, p_cor {}",
    "shortcut": "Shortcut, {}",
    "context": "Context, {}",
}


class LeaderboardResults(Results[LeaderboardConfig]):
    """A method's standing is its label, and its fits by task, seed, and "default" or "searched"."""

    @cached_property
    def local(self) -> Json:
        found = {}
        for name, label in self.plan["labels"].items():
            tasks = [task for task, kind in self.plan["tasks"].items() if applies(name, kind)]
            if all(f"score-{name}-{task}" in self.records for task in tasks):
                fits = {task: self.values(f"score-{name}-{task}") for task in tasks}
                found[name] = {"label": label, "fits": fits}
        return found

    @cached_property
    def oracles(self) -> tuple[float, float] | None:
        """The oracle's mean score here and as published, if there are published standings."""
        if not (self.plan["published"] and self.local):
            return None
        tasks = self.tasks
        here, there = (
            mean(mean([fit["searched"]["score"] for fit in fits[t].values()] or [0]) for t in tasks)
            for fits in (own[ORACLE]["fits"] for own in (self.local, self.plan["published"]))
        )
        return here, there

    @property
    def comparable(self) -> bool:
        return bool(self.oracles and abs(self.oracles[0] - self.oracles[1]) <= ORACLE_TOLERANCE)

    @cached_property
    def standings(self) -> Json:
        return (self.plan["published"] if self.comparable else {}) | self.local

    def rows(self) -> Iterator[Row]:
        for task, kind in self.plan["tasks"].items():
            place = {"dataset": task, "model": "cnn" if kind == "shapes" else "encoder"}
            scores = [place | row for row in self._scores(task)]
            yield from scores
            if self._counts(task, Measures.of(scores)):
                counts = {"measure": "counts", "value": 1, "note": kind, "exported": False}
                yield place | {"experiment": "leaderboard", **counts}
            for seed, versions in self.values(f"audit-{task}", {}).items():
                key = place | {"experiment": "leaderboard_audit", "seed": int(seed)}
                for own in versions:
                    method = f"{ORACLE}_{own['spoiling']}_{own['level']}"
                    yield key | {"method": method, "measure": "causal_score", "value": own["score"]}
        for seed, scorers in self.values(WORD_SCORES, {}).items():
            key = {"experiment": WORD_SCORES, "dataset": EDITS, "model": "encoder"}
            for method, values in scorers.items():
                own = key | {"method": method, "seed": int(seed)}
                yield from (own | {"measure": name, "value": values[name]} for name in values)

    def _counts(self, task: str, scores: Measures) -> bool:
        # A task near a threshold would come and go by machine, and move the published scores.
        if self.comparable and (counted := self.plan.get("published_counted")):
            return task in counted
        oracle, lookup, *controls = (
            scores.where(method=m).mean("causal_score") or 0 for m in (ORACLE, LOOKUP, *CONTROLS)
        )
        if oracle - max(controls) < CLEAR_LEAD:
            return False
        if self.plan["tasks"][task] != "context":
            return True
        accuracy = mean(seed["factor_accuracy"] for seed in self.values(f"task-{task}").values())
        return accuracy >= LEARNED and oracle >= SOLVED and lookup <= LOOKUP_SHARE * oracle

    def _scores(self, task: str) -> Iterator[Row]:
        """Published standings are not this run's, and stay out of measures.csv."""
        for method, standing in self.standings.items():
            for seed, fits in standing["fits"].get(task, {}).items():
                for settings, measure in _MEASURES.items():
                    fit, local = fits[settings], method in self.local
                    key = {"experiment": "leaderboard", "method": method, "seed": int(seed)}
                    key |= {
                        name: fit.get("trial", {}).get(name) for name in ("layer", "n_concepts")
                    }
                    score = {
                        "measure": measure,
                        "value": fit["score"],
                        "note": fit.get("no_result"),
                    }
                    yield key | score | {"exported": local and "crashed" not in fit}
                    if "crashed" in fit:
                        failure = {"measure": "failed", "value": 1, "note": fit["crashed"]}
                        yield key | failure | {"exported": local}
                    elif settings == "searched":
                        for name, exported in (("seconds", False), ("detection", local)):
                            if name in fit:
                                own = {"measure": name, "value": fit[name], "exported": exported}
                                yield key | own

    def of(self, method: str) -> Measures:
        return self.measures.where(experiment="leaderboard", method=method)

    @cached_property
    def counted(self) -> dict[str, str]:
        """The tasks on which the oracle clearly beats chance, with their kinds."""
        return self.measures.where(measure="counts").by("dataset", column="note").to_dict()

    @property
    def tasks(self) -> dict[str, str]:
        """The test tasks, with their kinds. Records up to release a56d187 also score `EDITS`."""
        return {task: kind for task, kind in self.plan["tasks"].items() if kind in KINDS}

    @property
    def has_detection(self) -> bool:
        """Records up to release a56d187 lack it."""
        return bool(self.measures.where(measure="detection"))

    def kinds(self, method: str = ORACLE) -> tuple[str, ...]:
        """The kinds of task in the overall score that this run has, and the method applies to."""
        return tuple(k for k in KINDS if k in self.plan["tasks"].values() and applies(method, k))

    def scores(self, method: str, measure: str = "causal_score") -> pd.Series:
        return self.of(method).where(measure=measure).by("dataset", "seed")

    def overall(self, scores: pd.Series, kinds: tuple[str, ...] = KINDS) -> Estimate | None:
        return mean_over_tasks(scores, {t: k for t, k in self.counted.items() if k in kinds})

    def task_score(self, method: str, task: str) -> float | None:
        return self.of(method).where(dataset=task).mean("causal_score")

    def label(self, method: str) -> str:
        return self.standings[method]["label"]

    def task_label(self, task: str) -> str:
        kind, _, detail = task.partition("_")
        return _TASKS[kind].format(detail)

    def published_files(self) -> dict[str, str]:
        """The standings that `causalconcept evaluate` shows beside a user's method."""
        if self.config.scale == "smoke":
            return {}  # there it runs every method, as a check of the install

        def brief(value: Json) -> Json:
            if "score" not in value:
                return {key: brief(own) for key, own in value.items()}
            return {key: value[key] for key in _KEPT if key in value}

        standings = {name: own | {"fits": brief(own["fits"])} for name, own in self.local.items()}
        stored = {"recipe": self.plan["recipe"], "counted": [*self.counted], "standings": standings}
        return {PUBLISHED_ROWS: json.dumps(stored) + "\n"}

    @property
    def seeds(self) -> str:
        return f"{self.config.leaderboard.seeds} seeds"
