"""All that the stage `socrat` writes."""

from pathlib import Path

from workflow.report import run_tables
from workflow.report.figures import save_figure
from workflow.report.socrat import alignment_tables, case_tables
from workflow.report.socrat.figures import socrat_captions, socrat_figures
from workflow.report.socrat.results import SocratResults
from workflow.report.table import Table
from workflow.report.tables import save_tables


def socrat_tables(results: SocratResults) -> dict[str, Table]:
    builders = [
        alignment_tables.socrat_g2p,
        alignment_tables.socrat_hansards,
        alignment_tables.socrat_perturbers,
        alignment_tables.table4_baselines,
        case_tables.socrat_bias,
        case_tables.socrat_gender,
        case_tables.socrat_samples,
        case_tables.socrat_examples,
        case_tables.socrat_models,
    ]
    tables = {build.__name__: build(results) for build in builders}
    return tables | {"socrat_cost": run_tables.cost(results, "model")}


def write_socrat(results: SocratResults, folder: Path) -> None:
    save_tables(socrat_tables(results), folder)
    captions = socrat_captions(results)
    for name, figure in socrat_figures(results).items():
        save_figure(figure, captions[name], folder, name)
