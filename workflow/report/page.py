"""index.html and measures.csv, which gather whatever a run has built so far."""

import re
from collections.abc import Collection
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from causalconcept.errors import InputError
from causalconcept.writing.files import write_text
from workflow.config.schema import Config
from workflow.report.building import Report, build, is_newer
from workflow.report.figure import CaptionedFigure
from workflow.report.measures import Measures
from workflow.report.table import PAPERS, Number, Table

_SHOWN = re.compile(r'<section id="(\w+)">')


def rebuild(report: Report, out: Path, linking_tables: bool = True) -> None:
    """Build every table and figure that the records can give, and the page."""
    if not (names := report.available()):
        raise InputError(f"{report.folder} has the records of no table; give a finished run.")
    write_page(report, names, out, saving=True, linking_tables=linking_tables)


def refresh_page(report: Report, config: Config) -> None:
    """Bring the page up to date with the run's tables and figures, if there are any."""
    if built := report.up_to_date(config.dump()):
        run, outputs = report.folder, report.stages.outputs
        files = [run / outputs[name].files[0] for name in built]
        fresh = is_newer([page := run / "index.html", run / "measures.csv"], files)
        if not fresh or set(_SHOWN.findall(page.read_text(encoding="utf-8"))) != set(built):
            write_page(report, built, run)


def write_page(
    report: Report,
    names: Collection[str],
    out: Path,
    saving: bool = False,
    linking_tables: bool = True,
) -> None:
    """Write the page and measures.csv.

    Args:
        report: The run.
        names: The outputs to show.
        out: The folder to write to.
        saving: Whether to write the outputs' own files too.
        linking_tables: Whether the page links to the tables' files and the figures' PDFs.
    """
    built: dict[str, Table | CaptionedFigure] = {}
    measures = Measures.of([])
    for stage in report.stages:
        if own := [name for name in stage.outputs if name in names]:
            results = report.results(stage, own)
            built |= {name: build(stage.outputs[name], results) for name in own}
            measures += results.measures
    for name, item in built.items() if saving else ():
        item.save([out / file for file in report.stages.outputs[name].files])
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    environment.globals |= {"papers": PAPERS, "linking_tables": linking_tables}
    sections = [
        section
        for stage in report.stages.page_order
        for section in stage.sections
        if any(output.name in built for output in section.outputs)
    ]
    page = environment.get_template("index.html.jinja").render(
        scale=results.config.scale,
        sections=sorted(sections, key=lambda section: not section.opens_page),
        built=built,
        unbuilt=len(set(report.stages.outputs_of_all) - set(built)),
    )
    write_text(out / "index.html", page)
    write_text(out / "measures.csv", measures.csv())
