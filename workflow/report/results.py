"""A stage's records, joined up by run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from workflow import legacy
from workflow.config.loading import recorded_config
from workflow.experiments.paper_values import PaperValues
from workflow.jobs.records import Record, read_record

# A run's settings, and all that its jobs found.
RunResult = dict[str, Any]


class StageResults:
    """Of the records in `folder` that the plan lists, it reads only `names` if those are given."""

    # The steps whose values are joined to the runs.
    run_steps: ClassVar[tuple[str, ...]]

    def __init__(self, folder: Path, plan_record: str, names: Iterable[str] | None = None) -> None:
        self.folder = folder
        plan = read_record(folder / "records" / f"{plan_record}.json")
        self.config, self.plan = recorded_config(plan["settings"]), plan["values"]
        self.records: dict[str, Record] = {
            name: read_record(folder / "records" / f"{name}.json")
            for name in (self.plan["records"] if names is None else names)
        }
        self.paper = PaperValues(self.config, self.records)
        self._runs = {name: dict(run) for name, run in self.plan["runs"].items()}
        for step in self.run_steps:
            for name, values in self.by_name(step).items():
                self._runs[name] = self._joined(self._runs[name], values)

    def by_name(self, step: str) -> dict[str, dict[str, Any]]:
        """Return a step's values for each run or layer, however they were grouped into jobs."""
        return {
            run: legacy.flat_values(values)
            for name, record in self.records.items()
            if legacy.step_of(name) == step
            for run, values in record["values"].items()
        }

    def runs(self, experiment: str, **wanted: Any) -> list[RunResult]:
        runs = [self._runs[name] for name in self.plan["experiments"][experiment]]
        return [run for run in runs if wanted.items() <= run.items()]

    def values(self, record: str) -> dict[str, Any]:
        return self.records[record]["values"]

    def name(self, run: RunResult, key: str) -> str:
        """Return a run's data set, model, method or number as it is written for a reader."""
        config = self.config
        labels = {"dataset": config.dataset_label, "model": config.model_label}
        return (labels | {"method": config.method_label}).get(key, str)(run[key])

    @property
    def topic_bert(self) -> str:
        return f"{self.config.model_label('bert')} on {self.topic_label}"

    @property
    def topic_label(self) -> str:
        return self.config.dataset_label(self.config.topic_data)

    def caption(self, text: str) -> str:
        """Add the scale to a caption."""
        generated = self.config.datasets[self.config.topic_data].source == "planted"
        note = "; generated data and tiny models, not comparable with the paper's" * generated
        return f"{text.rstrip()} Scale: {self.config.scale}, {self._seeds()}{note}."

    def _joined(self, run: RunResult, values: dict[str, Any]) -> RunResult:
        """Every measure goes through the decoder, so a run has failed if that has."""
        failure = {"failed": values["decoder_failed"]} if "decoder_failed" in values else {}
        return run | values | failure

    def _seeds(self) -> str:
        return f"seed {self.config.seed}"


class Results(StageResults):
    """Of the stage `paper_tables`."""

    run_steps = ("fit", "keywords", "patches", "coherence", "completeness", "evaluate")

    def study_runs(self, study: str) -> list[RunResult]:
        matches = self.by_name(f"match_{study}")
        names = filter(matches.__contains__, self.plan["studies"][study]["runs"])
        return [self._joined(self._runs[name], matches[name]) for name in names]

    def classifier(self, run: RunResult) -> dict[str, Any]:
        """Return the accuracy and the numbers of rows at a run's layer, if they were read."""
        layer = "-".join(str(run[key]) for key in ("dataset", "model", "layer"))
        return self.by_name("activations").get(layer, {})

    def papers_value(self, table: int | str, measure: str, run: RunResult, **more: Any) -> Any:
        key = {name: run[name] for name in ("dataset", "model", "method")}
        return self.paper.first(table, measure, **key | more)


def by_effect(run: RunResult) -> list[tuple[str, float]]:
    """Return a run's concepts with their ICE, strongest first; none if it failed."""
    return [] if "failed" in run else sorted(run["ice"].items(), key=lambda item: -item[1])
