"""The leaderboard's records, joined up by method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mean
from typing import Any

from workflow.experiments.leaderboard_jobs import CONTROLS, EDITS, KINDS, ORACLE
from workflow.report.leaderboard.intervals import Estimate, stratified_mean
from workflow.report.results import StageResults

Json = dict[str, Any]
# A task counts if the oracle's score is this far above each control's.
CLEAR_LEAD = 0.25
# Published rows are comparable if the oracle scores within this of its published score.
ORACLE_TOLERANCE = 0.1
_KEPT = ("score", "seconds", "crashed", "no_result")
_TASKS = {
    "shapes": "Shapes, p_cor {}",
    "planted": "Planted text, p_cor {}",
    "shortcut": "Shortcut, {}",
}


@dataclass(frozen=True)
class Standing:
    """One method's fits, by task, seed, and "default" or "searched"."""

    label: str
    fits: dict[str, dict[str, dict[str, Json]]]
    published: bool = False

    def scores(self, task: str, settings: str = "searched") -> dict[str, float]:
        return {seed: own[settings]["score"] for seed, own in self.fits.get(task, {}).items()}

    def of_seed(self, seed: str) -> "Standing":
        kept = {task: {seed: own[seed]} for task, own in self.fits.items() if seed in own}
        return Standing(self.label, kept)

    def each_fit(self, settings: str) -> list[tuple[str, Json]]:
        return [
            (task, own[settings]) for task, seeds in self.fits.items() for own in seeds.values()
        ]

    @property
    def crash(self) -> tuple[str, str] | None:
        """The first task on which it crashed, and why."""
        fits = self.each_fit("default") + self.each_fit("searched")
        return next(((task, fit["crashed"]) for task, fit in fits if "crashed" in fit), None)


class LeaderboardResults(StageResults):
    run_steps = ()

    def __init__(self, folder: Path, plan_record: str, names: Iterable[str] | None = None) -> None:
        super().__init__(folder, plan_record, names)
        self.default = self.config.leaderboard.default_method

    @cached_property
    def local(self) -> dict[str, Standing]:
        return {
            name: Standing(
                label, {task: self.values(f"score-{name}-{task}") for task in self.plan["tasks"]}
            )
            for name, label in self.plan["labels"].items()
            if all(f"score-{name}-{task}" in self.records for task in self.plan["tasks"])
        }

    @cached_property
    def published(self) -> dict[str, Standing]:
        return {
            name: Standing(**stored, published=True)
            for name, stored in self.plan["published"].items()
        }

    @cached_property
    def oracles(self) -> tuple[float, float] | None:
        """The oracle's mean score here and as published, if there are published rows."""
        if not self.published:
            return None
        tasks = [task for task, kind in self.plan["tasks"].items() if kind in KINDS]
        here, there = (
            mean(mean([*own[ORACLE].scores(task).values()] or [0]) for task in tasks)
            for own in (self.local, self.published)
        )
        return here, there

    @cached_property
    def standings(self) -> dict[str, Standing]:
        comparable = self.oracles and abs(self.oracles[0] - self.oracles[1]) <= ORACLE_TOLERANCE
        return (self.published if comparable else {}) | self.local

    def task_score(self, method: str, task: str) -> float | None:
        scores = self.standings[method].scores(task) if method in self.standings else {}
        return mean(scores.values()) if scores else None

    def beats_chance(self, task: str) -> bool:
        chance = max(self.task_score(control, task) or 0 for control in CONTROLS)
        return (self.task_score(ORACLE, task) or 0) - chance >= CLEAR_LEAD

    def counted(self, *kinds: str) -> list[list[str]]:
        """Return the tasks that count, for each of these kinds that has any."""
        tasks = self.plan["tasks"]
        groups = ([t for t in tasks if tasks[t] == kind and self.beats_chance(t)] for kind in kinds)
        return [group for group in groups if group]

    def overall(self, values: Callable[[str], dict[str, float]], *kinds: str) -> Estimate | None:
        """The mean over kinds of task, of the mean over their tasks and seeds."""
        groups = self.counted(*kinds or KINDS)
        strata = [
            (1 / len(groups) / len(tasks), list(values(task).values()))
            for tasks in groups
            for task in tasks
        ]
        return stratified_mean(strata) if strata and all(own for _, own in strata) else None

    def task_label(self, task: str) -> str:
        if task == EDITS:
            return "Generated reviews" if self.plan["generated_edits"] else "People's edits"
        kind, _, detail = task.partition("_")
        return _TASKS[kind].format(detail)

    def rows_to_publish(self) -> Json:
        """Return what `causalconcept evaluate` shows beside an outsider's method."""

        def brief(value: Json) -> Json:
            if "score" not in value:
                return {key: brief(own) for key, own in value.items()}
            return {key: value[key] for key in _KEPT if key in value}

        standings = {
            name: {"label": own.label, "fits": brief(own.fits)} for name, own in self.local.items()
        }
        return {"recipe": self.plan["recipe"], "standings": standings}

    def _seeds(self) -> str:
        return f"{self.config.leaderboard.seeds} seeds"
