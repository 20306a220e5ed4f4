"""Copying a run's finished stages to results/published/, which is committed."""

import json
import shutil
from itertools import combinations
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError
from causalconcept.writing.files import atomic, write_text
from workflow import RESULTS, legacy
from workflow.config.fields import Json
from workflow.config.loading import SCALES
from workflow.experiments.budgets import BUDGETS
from workflow.experiments.experiment import Stage
from workflow.experiments.leaderboard import LEADERBOARD
from workflow.experiments.leaderboard_jobs import PUBLISHED_ROWS
from workflow.experiments.stages import STAGES
from workflow.jobs.records import read_record
from workflow.report.building import built_outputs, load_results, plan_file
from workflow.report.rebuilding import rebuild


def last_finished_scale() -> str:
    finished = [RESULTS / scale for scale in SCALES if _finished_stages(RESULTS / scale)]
    if not finished:
        raise InputError("No run has finished yet; run the target all before publish.")
    return max(finished, key=lambda run: (run / "tables").stat().st_mtime).name


def publish(run: Path, destination: Path) -> None:
    """Publish the stages that `run` has finished. The others keep their published records.

    The report is built again from the records, so data, weights, logs and the questionnaire's
    texts stay behind.
    """
    if not (finished := _finished_stages(run)):
        raise InputError(f"The run in {run} has not finished; run the target all before publish.")
    origins = {name: run if name in finished else destination for name in STAGES}
    check_alike(origins)
    with atomic(destination) as draft:
        (draft / "records").mkdir(parents=True)
        for name, stage in STAGES.items():
            for file in _records(origins[name], stage):
                shutil.copyfile(file, draft / "records" / file.name)
        rebuild(draft, draft)
        if plan_file(draft, LEADERBOARD).is_file():
            results: Any = load_results(draft, LEADERBOARD, ["leaderboard"])
            write_text(draft / PUBLISHED_ROWS, json.dumps(results.rows_to_publish()) + "\n")


def check_alike(origins: dict[str, Path]) -> None:
    """The stages' values meet in measures.csv, so the settings that they share must be equal."""
    plans = {name: plan_file(folder, STAGES[name]) for name, folder in origins.items()}
    told = {name: _settings(plan) for name, plan in plans.items() if plan.is_file()}
    for (first, ours), (second, theirs) in combinations(told.items(), 2):
        if BUDGETS.name in (first, second):
            ours, theirs = _read_by_budgets(ours), _read_by_budgets(theirs)
        if differing := [key for key in ours if theirs.get(key, ours[key]) != ours[key]]:
            raise InputError(
                f"The stages {first} and {second} differ in the setting '{differing[0]}', and "
                "would be mixed; run the target all before publish."
            )


def _settings(plan: Path) -> Json:
    """With the precision that the fits really had, which for `auto` depends on the machine."""
    record = read_record(plan)
    settings = legacy.current_settings(record["settings"])
    fits = [name for name in record["values"]["records"] if name.startswith("fit-")]
    if settings["precision"] == "auto" and fits:
        hardware = read_record(plan.with_name(f"{fits[0]}.json"))["hardware"]
        return settings | {"precision": hardware["precision"]}
    return {key: value for key, value in settings.items() if (key, value) != ("precision", "auto")}


def _read_by_budgets(settings: Json) -> Json:
    """That stage fits one cell of Table 1, with budgets and names of its own."""
    return {
        **{key: settings[key] for key in ("seed", "n_concepts", "topic_data")},
        "models.bert": settings["models"]["bert"],
        f"datasets.{settings['topic_data']}": settings["datasets"][settings["topic_data"]],
        "budget.fit_rows": settings["budget"].get("fit_rows"),
    }


def _finished_stages(run: Path) -> list[str]:
    """Those whose table of costs, which reads all their records, has the latest settings."""
    built = built_outputs(run)
    return [name for name, stage in STAGES.items() if stage.summaries[-1] in built]


def _records(run: Path, stage: Stage) -> list[Path]:
    """Only those in the stage's plan: others are left over from earlier settings."""
    if not (plan := plan_file(run, stage)).is_file():
        return []
    names = read_record(plan)["values"]["records"]
    return [plan, *(plan.with_name(f"{name}.json") for name in names)]
