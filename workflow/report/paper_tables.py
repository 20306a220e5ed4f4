"""The paper's Tables 1 to 7, with its values in brackets."""

from itertools import groupby
from typing import Any

from workflow.paper_figures import paper_figures
from workflow.plan import ONLY_IN_TABLE_1
from workflow.report.measures import EFFECTS, MATCHES
from workflow.report.results import Results, Run, StageResults, by_effect
from workflow.report.table import MEASURES, Cell, Number, Table

BRACKETS = "The paper's values are in brackets."
KEYWORDS_SHOWN = 10
_FITTED = (*EFFECTS, "concepts_left")


def cell(run: Run, measure: str, paper: float | None = None) -> Number:
    value = f"failed: {run['failed']}" if "failed" in run else run.get(measure)
    return Number(value, MEASURES[measure][1], paper)


def _beside_paper(results: Results, table: int, run: Run, measure: str) -> Number:
    key = {name: run[name] for name in ("dataset", "model", "method")}
    return cell(run, measure, results.paper(table, measure, **key))


def _accuracy(results: Results, table: int, run: Run) -> Number:
    paper = results.paper(table, "accuracy", dataset=run["dataset"], model=run["model"])
    return Number(results.accuracy(run), MEASURES["accuracy"][1], paper)


def _names(measures: tuple[str, ...]) -> list[str]:
    return [MEASURES[measure][0] for measure in measures]


def _methods(results: Results) -> list[str]:
    return list(map(results.label, results.settings["methods"]))


def table1(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for site, group in groupby(results.runs("main"), lambda run: (run["dataset"], run["model"])):
        runs = list(group)
        start: list[Cell] = [*map(results.label, site), _accuracy(results, 1, runs[0])]
        for measure in _FITTED:
            cells = [_beside_paper(results, 1, run, measure) for run in runs]
            rows.append([*start, MEASURES[measure][0], *cells])
    caption = (
        f"Faithfulness (RAcc) and effect (ACE, ΔAcc) of {results.settings['n_concepts']} concepts "
        "on test rows, each measured through the method's own decoder. CausalConcept's context "
        f"concept is not counted. {data_limits(results)}{BRACKETS}"
    )
    header = ["Data set", "Model", "Accuracy", "Measure", *_methods(results)]
    return Table("Table 1", results.caption(caption), header, rows, grouped=3)


def table2(results: Results) -> Table:
    rows: list[list[Cell]] = []
    examples = []
    for run in results.runs("main", dataset=results.topic, model="bert"):
        name = results.label(run["method"])
        if run["method"] not in ONLY_IN_TABLE_1:
            rows += keyword_rows(run, [name])
        if values := paper_figures(results.settings, 2, "example_ice", method=run["method"]):
            examples.append(f"{' and '.join(f'{value:.3f}' for value in values)} for {name}")
    caption = (
        f"Each concept's effect (ICE) and keywords, for BERT on {results.label(results.topic)}. "
        "Keywords come from the LRP-based relevance of Chefer et al. (CVPR 2021). The paper shows "
        f"two concepts of each method, with effects of {', and '.join(examples)}."
    )
    header = ["Method", "Concept", "ICE", "Keywords"]
    return Table("Table 2", results.caption(caption), header, rows, grouped=1)


def keyword_rows(run: Run, start: list[Cell]) -> list[list[Cell]]:
    if "failed" in run:
        return [[*start, "", cell(run, "ace"), ""]]
    return [
        [*start, concept, Number(ice, ".3f"), ", ".join(list(words)[:KEYWORDS_SHOWN])]
        for concept, ice in by_effect(run)
        if (words := run["keywords"].get(concept)) is not None
    ]


def table3(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [results.label(run["method"]), *(_beside_paper(results, 3, run, one) for one in _FITTED)]
        for run in results.runs("ablation")
    ]
    caption = f"CausalConcept without each loss, for BERT on {results.label(results.topic)}."
    header = ["Method", *_names(_FITTED)]
    return Table("Table 3", results.caption(f"{caption} {BRACKETS}"), header, rows)


def table4(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for study, planned in results.plan["studies"].items():
        values = results.values(f"study-{study}")
        start: list[Cell] = [
            results.label(planned["dataset"]),
            Number(values["texts"], "d"),
            Number(values["kappa"], ".2f", results.paper(4, "kappa")),
        ]
        for run in results.study_runs(study):
            papers = [results.paper(4, one, method=run["method"]) for one in MATCHES]
            cells = [cell(run, one, paper) for one, paper in zip(MATCHES, papers, strict=True)]
            rows.append([*start, results.label(run["method"]), *cells])
        rows.append(
            [*start, "Every word lit", *(cell(values["every_word"], one) for one in MATCHES)]
        )
    caption = (
        "Causal importance (CI) of words for BERT, from LRP-based relevance, against marked words. "
        f"{_marked_by(results)} The last row gives every word a CI of 1, so its average precision "
        f"is that of chance. {BRACKETS}"
    )
    header = ["Texts", "Count", "Cohen's κ", "Method", *_names(MATCHES)]
    return Table("Table 4", results.caption(caption), header, rows, grouped=3)


def _marked_by(results: Results) -> str:
    studies = results.plan["studies"]
    if reason := results.plan["no_rationales"]:
        text = f"The Yelp-HAT rows were not built, because {reason}."
    elif studies["human"]["dataset"] == "yelp_hat":
        text = (
            f"Yelp-HAT reviews of up to {results.settings['rationales']['max_words']} words, "
            "marked by crowd workers (Sen et al., 2020) and explained with the "
            f"{results.label(results.sentiment)} BERT, stand in for the paper's unreleased study "
            "of AG News."
        )
    else:
        text = "The marked words are the planted topic words; no person marked them, so κ is n/a."
    if "questionnaire" in studies:
        text += f" The {results.label(results.topic)} rows score the questionnaire's answers."
    return text


def table5(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [
            run["dataset"].removeprefix("shapes_"),
            _accuracy(results, 5, run),
            results.label(run["method"]),
            *(_beside_paper(results, 5, run, measure) for measure in _FITTED),
        ]
        for run in results.runs("shapes")
    ]
    caption = (
        "The CNN on the shapes as confounding grows (p_cor 0.50 is none). Accuracy and RAcc are "
        f"means over the 15 labels. {BRACKETS}"
    )
    header = ["p_cor", "Accuracy", "Method", *_names(_FITTED)]
    return Table("Table 5", results.caption(caption), header, rows, grouped=2)


def table6(results: Results) -> Table:
    columns = {"train_rows": "Train", "test_rows": "Test", "labels": "Labels", "mean_size": "Size"}
    rows: list[list[Cell]] = []
    for name, dataset in results.plan["datasets"].items():
        values = results.values(f"data-{name}")
        key = "shapes" if dataset["source"] == "shapes" else name
        cells = [Number(values[one], ",.0f", results.paper(6, one, dataset=key)) for one in columns]
        rows.append([results.label(name), *cells])
    caption = (
        "The data sets. Size is the mean number of words, or the side of an image in pixels. "
        f"{data_limits(results)}{BRACKETS}"
    )
    return Table("Table 6", results.caption(caption), ["Data set", *columns.values()], rows)


def data_limits(results: Results) -> str:
    """A sentence for each way in which a real data set falls short of the official one."""
    text = ""
    for name, dataset in results.plan["datasets"].items():
        official: Any = dataset.get("official_train_rows", 0)
        had = results.values(f"data-{name}").get("source_train_rows", official)
        if had < official:
            text += (
                f"The copy of {results.label(name)} used here has {had:,} of the {official:,} "
                f"official training rows ({had / official:.0%}). "
            )
        if ends := dataset.get("keep_words"):
            text += (
                f"{results.label(name)} texts keep their first {ends['first']} and last "
                f"{ends['last']} words. "
            )
    return text


def table7(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [results.label(dataset), *(_beside_paper(results, 7, run, "seconds") for run in runs)]
        for dataset, runs in groupby(results.runs("main", model="bert"), lambda run: run["dataset"])
    ]
    caption = (
        f"Seconds to fit each method on BERT's stored activations, on {hardware(results, 'fit')}. "
        "The paper's values, in brackets, are for the full data on a GTX 1080 Ti."
    )
    return Table("Table 7", results.caption(caption), ["Data set", *_methods(results)], rows)


def hardware(results: StageResults, stage: str) -> str:
    used = [one["hardware"] for name, one in results.records.items() if name.startswith(stage)]
    names = {
        one["name"]
        if one["device"] == "cuda"
        else f"{one['threads']} thread{'s' * (one['threads'] > 1)} of an {one['machine']} CPU "
        f"({one['name']})"
        for one in used
    }
    return " and ".join(sorted(names))
