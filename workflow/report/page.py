"""index.html and measures.csv, which gather all the stages of a run."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from causalconcept.writing.files import write_text
from workflow.report.captions import figure_captions
from workflow.report.evidence import Evidence
from workflow.report.evidence_files import evidence_tables
from workflow.report.measures import measures
from workflow.report.overview import overview_caption
from workflow.report.paper_tables import keyword_rows
from workflow.report.results import Results
from workflow.report.socrat.figures import socrat_captions
from workflow.report.socrat.files import socrat_tables
from workflow.report.socrat.results import SocratResults
from workflow.report.table import Number, Table
from workflow.report.tables import all_tables

_ATTENTION_RULE = "the attention-gradient rule of Chefer et al. (ICCV 2021)"
_RULES = {
    "transformer": _ATTENTION_RULE,
    "bert": "the LRP-based relevance of Chefer et al. (CVPR 2021)",
    "t5": _ATTENTION_RULE,
}


def load_stages(
    run: Path, stages: list[str]
) -> tuple[Results | None, Evidence | None, SocratResults | None]:
    return (
        Results(run) if "paper_tables" in stages else None,
        Evidence(run) if "evidence" in stages else None,
        SocratResults(run) if "socrat" in stages else None,
    )


def write_page(
    results: Results | None, evidence: Evidence | None, socrat: SocratResults | None, folder: Path
) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    tables, figures, words = {}, {}, []
    if results:
        tables, figures = all_tables(results), figure_captions(results)
        words = [_words(results, model) for model in ("bert", "transformer", "t5")]
    if evidence:
        tables |= evidence_tables(evidence)
        figures["overview"] = overview_caption(evidence)
    if socrat:
        tables |= socrat_tables(socrat)
        figures |= socrat_captions(socrat)
    page = environment.get_template("index.html.jinja").render(
        results=results,
        evidence=evidence,
        socrat=socrat,
        tables=tables,
        figures=figures,
        words=words,
    )
    write_text(folder / "index.html", page)
    values = measures(results, evidence, socrat).to_csv(index=False, lineterminator="\n")
    write_text(folder / "measures.csv", values)


def _words(results: Results, model: str) -> dict[str, object]:
    """One classifier's highlighted texts and keywords, for every method."""
    runs = results.runs("main", dataset=results.topic, model=model)
    rows = [row for run in runs for row in keyword_rows(run, [results.label(run["method"])])]
    subject = f"{results.label(model)} on {results.label(results.topic)}"
    caption = results.caption(f"For {subject}, from {_RULES[model]}.")
    explained = {results.label(run["method"]): run for run in runs if "failed" not in run}
    texts = zip(*(run["examples"] for run in explained.values()), strict=True)
    return {
        "subject": subject,
        "examples": [dict(zip(explained, text, strict=True)) for text in texts],
        "keywords": Table("Keywords", caption, ["Method", "Concept", "ICE", "Keywords"], rows, 1),
    }
