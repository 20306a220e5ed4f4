"""The whole report of a run, built again from its records."""

from pathlib import Path

from causalconcept.errors import InputError
from workflow.experiments.stages import STAGES
from workflow.jobs.records import read_record
from workflow.report.building import build, built_outputs, load_results, plan_file
from workflow.report.outputs import OUTPUTS
from workflow.report.page import write_page


def rebuild(run: Path, out: Path) -> None:
    """Build every table and figure that `run` has built, and the page."""
    built = []
    for stage in (stage for stage in STAGES.values() if plan_file(run, stage).is_file()):
        plan, names = read_record(plan_file(run, stage))["values"], stage.outputs
        # A run may have been asked for single tables, and keep other records from earlier settings.
        if "reads" in plan and (run / "logs").is_dir():
            names = list(filter(built_outputs(run).__contains__, names))
        results = load_results(run, stage, names)
        for name in names:
            build(name, results).save([out / file for file in OUTPUTS[name].files])
        if "claims" in names:
            build("claims", results).save([out / "claims.md"])
        built += names
    if not built:
        raise InputError(f"{run} has the records of no table; give the folder of a finished run.")
    write_page(run, built, out)
