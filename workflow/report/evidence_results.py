"""The records of the stage `evidence`, joined up, and tables of means with intervals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from workflow import legacy
from workflow.evaluation.measures import MEASURES, titles
from workflow.report.binomial import with_binomial_bound
from workflow.report.off_data import with_off_data_note
from workflow.report.results import RunResult, StageResults
from workflow.report.table import Cell, Number, Table

Group = dict[str, Any]
INTERVALS = "Square brackets hold 95% intervals"
_KEYS = {
    "dataset": "Data set",
    "model": "Model",
    "layer": "Layer",
    "n_concepts": "Concepts",
    "method": "Method",
}
_SHARES_OF_ROWS = ("racc", "delta_acc", "erased_flips")
_WILD_R2 = -1


def has_failed(run: RunResult) -> bool:
    return "failed" in run or "decoder_failed" in run


def estimate(measures: dict[str, list[float]], name: str) -> Number:
    # A mean of counts is no whole number.
    number_format, (least, most) = MEASURES[name].format or "", MEASURES[name].bounds
    if name not in measures:
        return Number(None, number_format)
    value, low, high = measures[name]
    interval = (max(low, least), min(high, most))
    return Number(value, number_format.replace("d", ".1f"), interval=interval)


class Evidence(StageResults):
    run_steps = ("keywords", "match_human", "coherence", "evaluate")

    @property
    def summaries(self) -> dict[str, Any]:
        return self.values("intervals")

    @property
    def default(self) -> str:
        return self.config.evidence.default_method

    @property
    def default_label(self) -> str:
        return self.config.method_label(self.default)

    @property
    def shortcut_learned(self) -> bool:
        return "shortcut" in self.summaries["ground_truth"]

    def effect_rows(self, *keys: str) -> str:
        """A caption's sentence on those of these limits that are set."""
        limits: dict[Any, int | None] = self.config.evidence.effect_rows
        places = {"t5": "T5", "layers": "each layer", "planted": "the planted text"}
        parts = [
            f"{limits[key]} test rows for {places.get(key, f'the {key}')}"
            for key in keys
            if limits[key]
        ]
        return f"Effects are measured on {', '.join(parts)}. " if parts else ""

    def groups(self, *experiments: str, **wanted: Any) -> list[Group]:
        """A group is one method's seeds at one layer of one classifier."""
        groups = [group for name in experiments for group in self.summaries["groups"][name]]
        return [group for group in groups if wanted.items() <= group.items()]

    def runs_of(self, group: Group) -> list[RunResult]:
        return [self._runs[name] for name in group["runs"]]

    def seeds(self, group: Group) -> Cell:
        runs = self.runs_of(group)
        notes = [
            f"{what} failed in {len(reasons)} of {len(runs)}: {reasons[0]}"
            for key, what in (("failed", "the fit"), ("decoder_failed", "the decoder"))
            if (reasons := [run[key] for run in runs if key in run])
        ]
        label = f"{sum(map(has_failed, runs))} of {len(runs)} failed"
        return Number("; ".join(notes) or len(runs), "d", label=label)

    def mean(self, group: Group, measure: str) -> Number:
        """Return a group's mean and interval, with a footnote where they would mislead."""
        number, runs = estimate(group["measures"], measure), self.runs_of(group)
        if measure in _SHARES_OF_ROWS:
            number = with_binomial_bound(number, self._effect_rows.get(group["runs"][0]))
        values = [run[measure] for run in runs if measure in run]
        if measure == "edit_r2" and min(values, default=0) < _WILD_R2:
            note = (
                f"The seeds gave {', '.join(f'{value:.2f}' for value in values)}. R² has no lower "
                "limit, so one map that is far off on held-out reviews decides the mean."
            )
            return replace(number, note=note)
        return with_off_data_note(number, measure, runs)

    @cached_property
    def _effect_rows(self) -> dict[str, int | None]:
        """For each run whose effects were measured on only some of the test rows, how many."""
        return {
            run: rows
            for name, record in self.records.items()
            if legacy.step_of(name) == "evaluate"
            for run, rows in record["settings"].get("effect_rows", {}).items()
        }

    def table(
        self,
        title: str,
        caption: str,
        groups: list[Group],
        keys: Sequence[str],
        measures: Sequence[str],
    ) -> Table:
        """One row for each group, named by its `keys`."""
        rows: list[list[Cell]] = [
            [
                *(self.name(group, key) for key in keys),
                *(self.mean(group, name) for name in measures),
                self.seeds(group),
            ]
            for group in groups
        ]
        header = [*(_KEYS[key] for key in keys), *titles(measures), "Seeds"]
        return Table(title, self.caption(caption), header, rows, grouped=len(keys) - 1)

    def _joined(self, run: RunResult, values: dict[str, Any]) -> RunResult:
        """A run whose decoder has failed still has its directions."""
        return run | values

    def _seeds(self) -> str:
        return f"seeds from {self.config.seed}"
