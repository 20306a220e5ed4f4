"""Publish a stage: check that today's code and config would produce its records, and archive them.

Everything else in results/published/<scale>/ is built from the archives.
"""

import re
import shutil
import subprocess
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError
from causalconcept.writing.files import atomic, write_text
from workflow import ROOT
from workflow.config.fields import Json
from workflow.jobs.records import Record, read_record
from workflow.report.archives import archive_file, read_archive, write_archive
from workflow.report.building import Report
from workflow.report.page import rebuild
from workflow.stages import Stages

_SOURCE = ("Snakefile", "baselines", "causalconcept", "config", "toy_data", "workflow")


def publish(run: Path, expected: dict[str, Json], destination: Path, stages: Stages) -> None:
    """Publish some stages of a run. The others keep their published records.

    Args:
        run: The run's folder.
        expected: For each stage, today's `settings` and `code` of each of its jobs.
        destination: The published folder of the run's scale.
        stages: All stages.
    """
    checked = {name: _checked_records(run, name, jobs) for name, jobs in expected.items()}
    commit = _commit()
    with atomic(destination) as draft:
        (draft / "records").mkdir(parents=True)
        for file in destination.glob("records/*.tar.xz"):
            shutil.copy(file, draft / "records")
        for name, records in checked.items():
            records[stages.by_name[name].plan_record]["commit"] = commit
            write_archive(archive_file(draft, name), records)
        write_loose_files(Report(draft, stages), destination.name)


def write_loose_files(report: Report, scale: str) -> None:
    """Build what the docs link to, and what `causalconcept evaluate` reads, beside the archives."""
    _check_shared_rows(report.folder, report.stages)
    folder, docs = report.folder, (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))
    text = "".join(page.read_text(encoding="utf-8") for page in docs)
    kept = set(re.findall(rf"published/{scale}/([\w/]+\.\w+)", text))
    rebuild(report, folder, linking_tables=False)
    if "index.html" in kept:
        page = (folder / "index.html").read_text(encoding="utf-8")
        kept.update(re.findall(r'(?:href|src)="([^#"]+)"', page))
    for file in [*folder.glob("*.*"), *folder.glob("tables/*"), *folder.glob("figures/*")]:
        if file.relative_to(folder).as_posix() not in kept:
            file.unlink()
    for stage in filter(report.plan, report.stages):
        for name, content in report.results(stage).published_files().items():
            write_text(folder / name, content)


def _checked_records(run: Path, stage: str, jobs: dict[str, Json]) -> dict[str, Record]:
    files = {name: run / "records" / f"{name}.json" for name in jobs}
    if lacking := [name for name, file in files.items() if not file.exists()]:
        raise InputError(f"The stage {stage} lacks {lacking[0]}; run all of it before publish.")
    records = {name: read_record(file) for name, file in files.items()}
    for name, record in records.items():
        if fault := _fault(record, jobs[name], records):
            raise InputError(
                f"The record {name} {fault}, so the stage {stage} cannot be published; pass the "
                f"run's own --config, or run {stage} again."
            )
    return records


def _fault(record: Record, job: Json, records: dict[str, Record]) -> str | None:
    if record.get("code") != job["code"]:
        return "was made by other code"
    then, now = record["settings"], job["settings"]
    if differing := [key for key in then | now if then.get(key) != now.get(key)]:
        return f"was made with another setting of '{differing[0]}'"
    if job.get("values", record["values"]) != record["values"]:
        return "lists other jobs than this config gives"
    for name, started in record["inputs"].items():
        if records.get(name, {}).get("started") != started:
            return f"was made from an earlier run of {name}"
    return None


def _check_shared_rows(folder: Path, stages: Stages) -> None:
    """Two stages that add to one experiment in measures.csv must build on alike records."""
    files = [(stage, archive_file(folder, stage.name)) for stage in stages]
    published = [(stage, read_archive(file)) for stage, file in files if file.exists()]
    for (first, theirs), (second, ours) in combinations(published, 2):
        if {each.name for each in first.experiments} & {each.name for each in second.experiments}:
            for name in ours[second.plan_record]["values"]["borrowed"]:
                if name not in theirs or _recipe(theirs[name]) != _recipe(
                    ours.get(name, theirs[name])
                ):
                    raise InputError(
                        f"The stage {second.name} builds on another {name} than {first.name} has, "
                        "by its code, settings or precision; publish both, or delete the outdated "
                        "one's archive."
                    )


def _recipe(record: Record) -> tuple[Any, ...]:
    return record.get("code"), record["settings"], record["hardware"].get("precision")


def _commit() -> str | None:
    """Return the checkout's commit, or None outside git. Uncommitted code is refused."""
    with suppress(subprocess.CalledProcessError, FileNotFoundError):
        if changed := _git("status", "--porcelain", "--", *_SOURCE):
            file = changed.splitlines()[0][3:]
            raise InputError(f"{file} has uncommitted changes; commit them before you publish.")
        return _git("rev-parse", "--short", "HEAD").strip()
    return None


def _git(*arguments: str) -> str:
    command = ["git", "-C", str(ROOT), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
