"""How readable each method's concepts are, overall and for each classifier."""

from workflow.readability.results import ReadabilityResults
from workflow.readability.stage import METHODS
from workflow.report.measures import Measures
from workflow.report.table import Cell, Number, Table

_COLUMNS = {
    "concepts": ("Concepts", ".1f"),
    "distinct": ("Distinct", ".0%"),
    "named": ("Named", ".0%"),
    "right": ("Right", ".0%"),
    "stable_seeds": ("Stable over seeds", ".0%"),
    "stable_halves": ("Stable over halves", ".0%"),
    "keyword_overlap": ("Keyword overlap", ".2f"),
    "same_verdict": ("Same verdict", ".0%"),
    "beats_control": ("Beat the control", ".0%"),
}
_COUNTS = {"complete": "Complete", "at_any_rank": "At any rank"}
_TITLES = [title for title, _ in _COLUMNS.values()]


def readability(results: ReadabilityResults) -> Table:
    rows: list[list[Cell]] = []
    for method, label in METHODS.items():
        own = results.measures.where(method=method)
        counts = (f"{sum(hits):.0f}/{len(hits)}" for hits in map(own.values, _COUNTS))
        rows.append([label, *_cells(own), *counts])
    caption = (
        f"Means over the classifiers of real texts ({len(_cases(results))}), each explained thrice "
        f"on {results.config.readability.rows.fit:,} texts. A concept is distinct if it shares at "
        "most half of its keywords with any other, named if it and its keywords are mostly in the "
        "same held-out texts, and right if deleting its words lowers its class most. It is "
        "stable if another fit has one of the same class that marks mostly the same words. The "
        "verdict is whether the report says “weak”. Complete counts the classifiers with a "
        "dominant planted flaw in which one of the first three concepts is that flaw's own, and "
        "the last column those in which any concept is."
    )
    header = ["Method", *_TITLES, *_COUNTS.values()]
    return Table("Readability", results.caption(caption), header, rows)


def readability_models(results: ReadabilityResults) -> Table:
    rows: list[list[Cell]] = [
        [case, label, *_cells(results.measures.where(dataset=name, method=method))]
        for name, case in _cases(results).items()
        for method, label in METHODS.items()
    ]
    caption = "The same measures for each classifier. "
    if {"sst2", "reviews", "toxicity"} & _cases(results).keys():
        caption += (
            "The reviews are CEBaB's (Abraham et al., 2022), and the tweets those of Davidson et "
            "al. (2017); crowd workers labelled both."
        )
    header = ["Classifier", "Method", *_TITLES]
    return Table("Readability by classifier", results.caption(caption), header, rows, grouped=1)


def _cases(results: ReadabilityResults) -> dict[str, str]:
    cases = results.config.readability.cases.items()
    return {name: case.label for name, case in cases if case and name in results.plan["tasks"]}


def _cells(rows: Measures) -> list[Cell]:
    return [Number(rows.mean(measure), form) for measure, (_, form) in _COLUMNS.items()]
