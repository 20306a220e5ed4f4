"""The whole report of a run, built again from its records."""

from pathlib import Path

from causalconcept.errors import InputError
from workflow.experiments.stages import STAGES
from workflow.jobs.records import read_record
from workflow.report.building import build, load_results, plan_file, reads
from workflow.report.outputs import OUTPUTS
from workflow.report.page import write_page


def rebuild(run: Path, out: Path) -> None:
    """Build every table and figure whose records `run` has, and the page."""
    built = []
    for stage in (stage for stage in STAGES.values() if plan_file(run, stage).is_file()):
        plan = read_record(plan_file(run, stage))["values"]
        have = {file.stem for file in run.glob("records/*.json")}
        names = [name for name in stage.outputs if have.issuperset(reads(plan, name))]
        results = load_results(run, stage, names)
        for name in names:
            build(name, results).save([out / file for file in OUTPUTS[name].files])
        if "claims" in names:
            build("claims", results).save([out / "claims.md"])
        built += names
    if not built:
        raise InputError(f"{run} has the records of no table; give the folder of a finished run.")
    write_page(run, built, out)
