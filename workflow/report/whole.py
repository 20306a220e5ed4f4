"""The whole report of a run, built again from its records."""

from pathlib import Path

from causalconcept.errors import InputError
from workflow.report.evidence_files import write_evidence
from workflow.report.figures import write_figures
from workflow.report.page import load_stages, write_page
from workflow.report.socrat.files import write_socrat
from workflow.report.tables import write_tables
from workflow.stages import STAGES


def rebuild(run: Path, out: Path) -> None:
    stages = [name for name, one in STAGES.items() if (run / f"records/{one.plan}.json").is_file()]
    if not stages:
        raise InputError(f"{run} has no records/plan.json; give the folder of a finished run.")
    results, evidence, socrat = load_stages(run, stages)
    if results:
        write_tables(results, out)
        write_figures(results, out)
    if evidence:
        write_evidence(evidence, out)
    if socrat:
        write_socrat(socrat, out)
    write_page(results, evidence, socrat, out)
