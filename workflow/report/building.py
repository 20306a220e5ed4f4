"""Read a run's records, build its tables and figures, and tell which of those are up to date."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from pathlib import Path

from workflow import import_name
from workflow.config.fields import Json
from workflow.config.loading import recorded
from workflow.jobs.records import Record, read_record
from workflow.report.archives import archive_file, read_archive
from workflow.report.figure import CaptionedFigure
from workflow.report.migrations import current_name, current_plan
from workflow.report.results import Results
from workflow.report.table import Table
from workflow.stages import Output, Stage, Stages


class Report:
    """The run in `folder`. Its records/ has a file for each job, or an archive for each stage."""

    def __init__(self, folder: Path, stages: Stages) -> None:
        self.folder, self.stages = folder, stages
        files = {stage.name: archive_file(folder, stage.name) for stage in stages}
        self._archives = {name: read_archive(file) for name, file in files.items() if file.exists()}

    def plan(self, stage: Stage) -> Record | None:
        stage = self._recorded_as(stage)
        if not self._has_plan(stage):
            return None
        plan = self._record(stage, stage.plan_record)
        return plan | {"values": current_plan(stage.name, plan["values"])}

    def results(self, stage: Stage, outputs: Iterable[str] | None = None) -> Results:
        """Read the records that these outputs need, or by default all the stage's."""
        chosen = [stage.outputs[name] for name in outputs or stage.outputs]
        plan = self.plan(stage) or self._record(stage, stage.plan_record)
        own, wanted = plan["values"]["records"], set[str]()
        for output in chosen:
            wanted.update(_reads(plan, output.name))
        home = self._recorded_as(stage)
        records = {current_name(name): self._record(home, name) for name in own if name in wanted}
        others = dict.fromkeys(name for output in chosen for name in output.consults)
        available = self.available() if others else []
        consulted = [
            self.results(self.stages.stage_of[name], [name]) for name in others if name in available
        ]
        config = recorded(stage.config, plan["settings"])
        return import_name(stage.results)(config, plan, records, consulted)

    def available(self) -> list[str]:
        """Return the outputs that the records can give.

        A working folder may have been asked for single tables, and keep other records from earlier
        settings, so there only the outputs that are up to date count.
        """
        if (self.folder / "logs").is_dir():
            return self.up_to_date()
        return [
            name
            for stage in self.stages
            if (plan := self.plan(stage))
            for name, output in stage.outputs.items()
            if any(output.needs in record for record in _reads(plan, name) or [""])
        ]

    def up_to_date(self, settings: Json | None = None) -> list[str]:
        """Return the outputs that are newer than their records, and have these settings.

        By default the settings are the latest that any stage was run with.
        """
        plans = [(stage, plan) for stage in self.stages if (plan := self.plan(stage))]
        if settings is None:
            oldest_first = sorted((plan for _, plan in plans), key=lambda plan: plan["started"])
            settings = reduce(or_, (plan["settings"] for plan in oldest_first), {})
        return [
            name
            for stage, plan in plans
            if all(settings.get(key) == value for key, value in plan["settings"].items())
            for name, output in stage.outputs.items()
            if is_newer(
                [self.folder / file for file in output.files if file != output.copy],
                [self._file(record) for record in (stage.plan_record, *_reads(plan, name))],
            )
        ]

    def _has_plan(self, stage: Stage) -> bool:
        return stage.name in self._archives or self._file(stage.plan_record).is_file()

    def _recorded_as(self, stage: Stage) -> Stage:
        """Return the stage, or in a run from before it was split off, the one that has its jobs."""
        if stage.split_from and not self._has_plan(stage):
            whole = self.stages.by_name[stage.split_from]
            plan = self.plan(whole)
            if plan and stage.experiments[0].name in plan["values"]["experiments"]:
                return whole
        return stage

    def _record(self, stage: Stage, name: str) -> Record:
        return self._archives.get(stage.name, {}).get(name) or read_record(self._file(name))

    def _file(self, record: str) -> Path:
        return self.folder / "records" / f"{record}.json"


def build(output: Output, results: Results) -> Table | CaptionedFigure:
    return import_name(output.builder)(results)


def is_newer(outputs: list[Path], inputs: list[Path]) -> bool:
    """Tell whether all these files exist, and no output is older than an input."""
    try:
        made, read = ([file.stat().st_mtime for file in files] for files in (outputs, inputs))
    except FileNotFoundError:
        return False
    return min(made) >= max(read)


def _reads(plan: Record, output: str) -> list[str]:
    """The records behind an output: all that its stage has, unless the plan has a list for it."""
    values = plan["values"]
    return values["reads"].get(output, values["records"] + values["borrowed"])
