"""index.html and measures.csv, which gather whatever a run has built so far."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from causalconcept.writing.files import write_text
from workflow.config.schema import Config
from workflow.experiments.stages import OUTPUTS_OF_ALL, STAGE_OF, STAGES
from workflow.report.building import build, built_outputs, is_newer, load_results
from workflow.report.extra_tables import highlights
from workflow.report.measures_csv import measures
from workflow.report.outputs import ON_PAGE, OUTPUTS, SECTIONS
from workflow.report.paper_layout import PAPERS
from workflow.report.table import Number

_SHOWN = re.compile(r'<section id="(\w+)">')


def refresh_page(run: Path, config: Config) -> None:
    """Bring the page up to date with the tables and figures in `run`, if there are any."""
    if built := built_outputs(run, config.dump()):
        files = [run / file for name in built for file in OUTPUTS[name].files]
        fresh = is_newer([page := run / "index.html", run / "measures.csv"], files)
        shown = ON_PAGE.keys() & built
        if not fresh or set(_SHOWN.findall(page.read_text(encoding="utf-8"))) != shown:
            write_page(run, built, run)


def write_page(run: Path, outputs: Collection[str], out: Path) -> None:
    stages: dict[str, Any] = {
        name: load_results(run, stage, own)
        for name, stage in STAGES.items()
        if (own := [output for output in stage.outputs if output in outputs])
    }
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    environment.globals["papers"] = PAPERS
    page = environment.get_template("index.html.jinja").render(
        scale=next(iter(stages.values())).config.scale,
        sections=[
            section
            for section in SECTIONS
            if any(output.name in outputs for output in section.outputs)
        ],
        built={
            name: build(name, stages[STAGE_OF[name].name]) for name in outputs if name in ON_PAGE
        },
        unbuilt=len(set(OUTPUTS_OF_ALL) - set(outputs)),
        highlights=highlights(stages["paper_tables"]) if "keywords" in outputs else {},
    )
    write_text(out / "index.html", page)
    write_text(out / "measures.csv", measures(stages).to_csv(index=False, lineterminator="\n"))
