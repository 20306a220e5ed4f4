"""All that the stage `evidence` writes."""

from pathlib import Path

from causalconcept.writing.files import write_text
from workflow.report import run_tables, spread_tables, truth_tables, verdicts
from workflow.report.evidence import Evidence
from workflow.report.figures import save_figure
from workflow.report.overview import overview, overview_caption
from workflow.report.table import Table
from workflow.report.tables import save_tables


def evidence_tables(evidence: Evidence) -> dict[str, Table]:
    builders = [
        verdicts.claims,
        truth_tables.deciding,
        verdicts.targets,
        truth_tables.shortcut,
        truth_tables.factors,
        truth_tables.ground_truth,
        truth_tables.edits,
        spread_tables.erasure,
        spread_tables.seeds_table1,
        spread_tables.seeds_table3,
        spread_tables.seeds_table4,
        spread_tables.seeds_table5,
        spread_tables.seeds_layers,
        spread_tables.seeds_concept_count,
        spread_tables.released_pca,
    ]
    tables = {build.__name__: build(evidence) for build in builders}
    return tables | {"evidence_cost": run_tables.cost(evidence)}


def write_evidence(evidence: Evidence, folder: Path) -> None:
    tables = evidence_tables(evidence)
    save_tables(tables, folder)
    save_figure(overview(evidence), overview_caption(evidence), folder, "overview")
    write_text(folder / "claims.md", tables["claims"].markdown())
