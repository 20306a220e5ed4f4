"""Copying a finished run to results/published/, which is committed."""

import shutil
from pathlib import Path

from causalconcept.errors import InputError
from causalconcept.files import atomic
from workflow.availability import RESULTS
from workflow.records import read_record
from workflow.settings import SCALES


def last_finished_scale() -> str:
    pages = [page for scale in SCALES if (page := RESULTS / scale / "index.html").is_file()]
    if not pages:
        raise InputError("No run has finished yet; run the target all before publish.")
    return max(pages, key=lambda page: page.stat().st_mtime).parent.name


def publish(run: Path, destination: Path) -> None:
    """Data, weights, activations, logs and the questionnaire's texts stay behind."""
    unfinished = InputError(
        f"The run in {run} has not finished; run the target all before publish."
    )
    page, plan = run / "index.html", run / "records" / "plan.json"
    if not (page.is_file() and plan.is_file()):
        raise unfinished
    # Only the plan's records: others are left over from earlier settings.
    names = read_record(plan)["values"]["records"]
    files = [page, plan, run / "measures.csv", *(run / "records" / f"{one}.json" for one in names)]
    files += [*run.glob("tables/[!.]*"), *run.glob("figures/[!.]*")]
    if any(not file.is_file() or file.stat().st_mtime > page.stat().st_mtime for file in files):
        raise unfinished
    with atomic(destination) as draft:
        for file in files:
            copy = draft / file.relative_to(run)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
