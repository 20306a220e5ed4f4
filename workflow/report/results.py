"""A run's records, joined up, beside the paper's figures."""

from pathlib import Path
from typing import Any, ClassVar

from workflow.paper_figures import paper_figures
from workflow.plan import site_name
from workflow.records import Record, read_record
from workflow.settings import label

# A run's settings and all that its jobs found.
Run = dict[str, Any]


class StageResults:
    plan_record: ClassVar[str]
    # The kinds of job whose values are by run. A later kind's replace an earlier one's.
    run_stages: ClassVar[tuple[str, ...]]

    def __init__(self, folder: Path) -> None:
        plan = read_record(folder / "records" / f"{self.plan_record}.json")
        self.settings, self.plan = plan["settings"], plan["values"]
        self.records: dict[str, Record] = {
            name: read_record(folder / "records" / f"{name}.json") for name in self.plan["records"]
        }
        self.scale: str = self.settings["scale"]
        self.sentiment: str = self.settings["sentiment_data"]
        self.topic: str = self.settings["topic_data"]
        self._runs = {name: dict(run) for name, run in self.plan["runs"].items()}
        for stage in self.run_stages:
            for name, values in self.by_name(stage).items():
                self._runs[name] |= values

    def by_name(self, stage: str) -> dict[str, dict[str, Any]]:
        """A stage's values for each run or site, however they were grouped into jobs."""
        return {
            run: values
            for name, record in self.records.items()
            if name.partition("-")[0] == stage
            for run, values in record["values"].items()
        }

    def runs(self, experiment: str, **wanted: Any) -> list[Run]:
        runs = [self._runs[name] for name in self.plan["experiments"][experiment]]
        return [run for run in runs if wanted.items() <= run.items()]

    def values(self, record: str) -> dict[str, Any]:
        return self.records[record]["values"]

    def label(self, name: str) -> str:
        return label(self.settings, name)

    def caption(self, text: str) -> str:
        """Every caption names its scale."""
        stand_in = "; generated data and tiny models, not comparable with the paper's"
        note = stand_in if self.plan["datasets"][self.topic]["source"] == "planted" else ""
        return f"{text} Scale: {self.scale}, {self._seeds()}{note}."

    def _seeds(self) -> str:
        return f"seed {self.settings['seed']}"


class Results(StageResults):
    """Of the stage `paper_tables`."""

    plan_record = "plan"
    run_stages = ("fit", "keywords", "patches", "coherence", "measure")

    def study_runs(self, study: str) -> list[Run]:
        matches = self.by_name(f"match_{study}")
        return [self._runs[name] | matches[name] for name in self.plan["studies"][study]["runs"]]

    def accuracy(self, run: Run) -> float:
        return self.by_name("activations")[site_name(run)]["accuracy"]

    def paper(self, table: int | str, measure: str, **wanted: Any) -> float | None:
        return next(iter(paper_figures(self.settings, table, measure, **wanted)), None)


def by_effect(run: Run) -> list[tuple[str, float]]:
    """A run's concepts with their ICE, strongest first. None if it failed."""
    return sorted(run.get("ice", {}).items(), key=lambda item: -item[1])
