"""The paper's tables, and their files."""

from pathlib import Path

from causalconcept.writing.files import write_text
from workflow.report import paper_tables, run_tables
from workflow.report.results import Results
from workflow.report.table import Table


def all_tables(results: Results) -> dict[str, Table]:
    builders = [
        paper_tables.table1,
        paper_tables.table2,
        paper_tables.table3,
        paper_tables.table4,
        paper_tables.table5,
        paper_tables.table6,
        paper_tables.table7,
        run_tables.completeness,
        run_tables.classifiers,
        run_tables.cost,
    ]
    return {build.__name__: build(results) for build in builders}


def write_tables(results: Results, folder: Path) -> None:
    save_tables(all_tables(results), folder)


def save_tables(tables: dict[str, Table], folder: Path) -> None:
    for name, table in tables.items():
        for suffix, text in (
            ("md", table.markdown()),
            ("tex", table.latex()),
            ("csv", table.csv()),
        ):
            write_text(folder / "tables" / f"{name}.{suffix}", text)
