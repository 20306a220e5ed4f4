"""Copying a run's finished stages to results/published/, which is committed."""

import shutil
from itertools import combinations
from pathlib import Path

from causalconcept.errors import InputError
from causalconcept.writing.files import atomic
from workflow.records import read_record
from workflow.report.whole import rebuild
from workflow.stages import STAGES


def publish(run: Path, destination: Path) -> None:
    """A stage that the run has not finished keeps its published records.

    The report is built again from the records, so data, weights, logs and the questionnaire's
    texts stay behind.
    """
    finished = _finished_stages(run)
    if not finished:
        raise InputError(f"The run in {run} has not finished; run the target all before publish.")
    _check_alike({name: run if name in finished else destination for name in STAGES})
    with atomic(destination) as draft:
        (draft / "records").mkdir(parents=True)
        for name in STAGES:
            for file in _records(run if name in finished else destination, name):
                shutil.copyfile(file, draft / "records" / file.name)
        rebuild(draft, draft)


def _check_alike(folders: dict[str, Path]) -> None:
    """The stages' values meet in measures.csv, so the settings that they share must be equal."""
    plans = {name: _records(folder, name)[:1] for name, folder in folders.items()}
    told = {name: read_record(plan[0])["settings"] for name, plan in plans.items() if plan}
    for (one, ours), (other, theirs) in combinations(told.items(), 2):
        if differing := [key for key in ours if theirs.get(key, ours[key]) != ours[key]]:
            raise InputError(
                f"The stages {one} and {other} differ in the setting '{differing[0]}', and would "
                "be mixed; run the target all before publish."
            )


def _finished_stages(run: Path) -> list[str]:
    """Those that the page was built from, unless their jobs have started again since."""
    page = run / "records" / "page.json"
    if not page.is_file():
        return []
    built = page.stat().st_mtime
    return [
        name
        for name in read_record(page)["settings"]["stages"]
        if (files := _records(run, name))
        and all(file.is_file() and file.stat().st_mtime <= built for file in files)
    ]


def _records(run: Path, stage: str) -> list[Path]:
    """Only those in the stage's plan: others are left over from earlier settings."""
    plan = run / "records" / f"{STAGES[stage].plan}.json"
    if not plan.is_file():
        return []
    return [
        plan,
        *(plan.with_name(f"{one}.json") for one in read_record(plan)["values"]["records"]),
    ]
