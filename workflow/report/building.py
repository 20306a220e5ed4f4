"""Building a table or figure from records, and telling which have been built."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from pathlib import Path
from pkgutil import resolve_name

from workflow.config.fields import Json
from workflow.experiments.experiment import Stage
from workflow.experiments.stages import STAGES
from workflow.jobs.records import read_record
from workflow.report.budget_results import BudgetResults
from workflow.report.evidence_results import Evidence
from workflow.report.leaderboard.results import LeaderboardResults
from workflow.report.outputs import OUTPUTS
from workflow.report.picture import Picture
from workflow.report.results import Results, StageResults
from workflow.report.socrat.results import SocratResults
from workflow.report.table import Table

_RESULTS = {
    "paper_tables": Results,
    "evidence": Evidence,
    "socrat": SocratResults,
    "budgets": BudgetResults,
    "leaderboard": LeaderboardResults,
}


def load_results(run: Path, stage: Stage, outputs: Iterable[str]) -> StageResults:
    """Read just the records that these outputs need."""
    plan = read_record(plan_file(run, stage))["values"]
    wanted = {name for output in outputs for name in reads(plan, output)}
    names = [name for name in plan["records"] if name in wanted]
    return _RESULTS[stage.name](run, stage.plan_record, names)


def build(name: str, results: StageResults) -> Table | Picture:
    return resolve_name(OUTPUTS[name].builder)(results)


def plan_file(run: Path, stage: Stage) -> Path:
    return run / "records" / f"{stage.plan_record}.json"


def built_outputs(run: Path, settings: Json | None = None) -> list[str]:
    """Return the outputs that were built from records that still stand, with these settings.

    By default the settings are the latest that any stage was run with.
    """
    files = [
        (stage, file) for stage in STAGES.values() if (file := plan_file(run, stage)).is_file()
    ]
    if settings is None:
        oldest_first = sorted((file for _, file in files), key=lambda file: file.stat().st_mtime)
        settings = reduce(or_, (read_record(file)["settings"] for file in oldest_first), {})
    built = []
    for stage, file in files:
        plan = read_record(file)
        if any(settings.get(key) != value for key, value in plan["settings"].items()):
            continue
        for name in stage.outputs:
            records = [file.with_name(f"{record}.json") for record in reads(plan["values"], name)]
            if is_newer([run / output for output in OUTPUTS[name].files], [file, *records]):
                built.append(name)
    return built


def is_newer(outputs: list[Path], inputs: list[Path]) -> bool:
    """Tell whether all these files exist, and no output is older than an input."""
    try:
        made, read = ([file.stat().st_mtime for file in files] for files in (outputs, inputs))
    except FileNotFoundError:
        return False
    return min(made) >= max(read)


def reads(plan: Json, output: str) -> list[str]:
    """Return the records that an output rests on: all that its stage does, unless it has a list."""
    return plan.get("reads", {}).get(output, plan["records"] + plan.get("borrowed", []))
