"""The paper's Tables 1 to 7, each with its values."""

from dataclasses import replace
from functools import partial

from workflow.evaluation.measures import MEASURES, RATIONALES, measures_of, titles
from workflow.paper.experiments import ONLY_IN_TABLE_1
from workflow.paper.layout import as_in_the_paper, has_papers_value
from workflow.paper.out_of_distribution import BY_REMOVAL
from workflow.paper.results import PaperResults, by_effect
from workflow.report.cost import hardware
from workflow.report.measures import Measures
from workflow.report.results import RunResult
from workflow.report.table import Cell, Number, Table

KEYWORDS_SHOWN = 10
_FITTED = ("racc", "ace", "delta_acc", "concepts_left")
_COMPARED = ("ace", "delta_acc", "racc")  # in the order of the paper's Table 1
_PRINTED = ("ace", "ace_resampled", "delta_acc", "racc")
_BOLD = "The highest value is in bold."
_MATCHES = measures_of(RATIONALES)


def _with_dropped(number: Number, run: Measures) -> Number:
    if not run.value("dropped") or run.notes("failed"):
        return number
    left, dropped = run.value("concepts_left"), run.value("dropped")
    note = f"A mean over the {left:.0f} concepts left after dropping {dropped} unused."
    return replace(number, note=f"{number.note} {note}".strip())


def _methods(results: PaperResults) -> list[str]:
    return [method.label for method in results.config.methods.values()]


def _table(
    results: PaperResults,
    number: int,
    caption: str,
    header: list[str],
    rows: list[list[Cell]],
    grouped: int = 0,
    where: str = "",
) -> Table:
    """`where` says more about the paper's values, if any are shown."""
    if any(map(has_papers_value, rows)):
        caption = f"{caption.rstrip()} The paper's values are in brackets{where}."
    return Table(f"Table {number}", results.caption(caption), header, rows, grouped)


def table1(results: PaperResults) -> Table:
    printed: list[list[Cell]] = []
    rows: list[list[Cell]] = []
    for classifier in results.measures.where(experiment="main").groups("dataset", "model"):
        runs = list(classifier.groups("method"))
        start: list[Cell] = [results.name(key, classifier.key(key)) for key in ("dataset", "model")]
        start.append(results.cell(classifier, "accuracy", table=1))
        by_measure = {}
        for measure in results.measured("main", (*_FITTED, "ace_resampled")):
            cells = [results.cell(run, measure, table=1) for run in runs]
            if measure in (*BY_REMOVAL, "ace_resampled"):
                cells = list(map(_with_dropped, cells, runs))
            by_measure[measure] = [*start, MEASURES[measure].title, *cells]
        rows += by_measure.values()
        printed += (by_measure[measure] for measure in results.measured("main", _PRINTED))
    caption = (
        f"Faithfulness (RAcc) and effect (ACE, ΔAcc) of {results.config.n_concepts} concepts "
        "on test rows, each measured through the method's own decoder. CausalConcept's context "
        "concept is not counted. The resampled ACE, which is not in the paper, replaces a score "
        f"by its value in another example, and not by 0. {_BOLD} {_data_limits(results)}"
    )
    header = ["Data set", "Model", "Accuracy", "Measure", *_methods(results)]
    table = Table("Table 1", results.caption(caption), header, rows, grouped=3)
    layout = as_in_the_paper(replace(table, rows=printed), 2, _methods(results), across=True)
    return replace(table, layout=layout)


def table2(results: PaperResults) -> Table:
    rows: list[list[Cell]] = []
    examples, place = [], {"dataset": results.config.topic_data, "model": "bert"}
    for run in results.runs("main", **place):
        name = results.name("method", run["method"])
        if run["method"] not in ONLY_IN_TABLE_1:
            rows += keyword_rows(run, [name])
        if values := results.paper.all(2, "example_ice", method=run["method"], **place):
            examples.append(f"{' and '.join(f'{value:.3f}' for value in values)} for {name}")
    caption = (
        f"Each concept's effect (ICE) and keywords, for {results.topic_bert}. "
        "Keywords come from the LRP-based relevance of Chefer et al. (CVPR 2021). "
    )
    if examples:
        caption += "The paper shows two concepts of each method, with effects of "
        caption += f"{', and '.join(examples)}."
    return _table(results, 2, caption, ["Method", "Concept", "ICE", "Keywords"], rows, grouped=1)


def keyword_rows(run: RunResult, start: list[Cell]) -> list[list[Cell]]:
    if "failed" in run:
        return [[*start, "", Number(f"failed: {run['failed']}", ""), ""]]
    return [
        [*start, concept, Number(ice, ".3f"), ", ".join(list(words)[:KEYWORDS_SHOWN])]
        for concept, ice in by_effect(run)
        if (words := run["keywords"].get(concept)) is not None
    ]


def table3(results: PaperResults) -> Table:
    caption = f"CausalConcept without each loss, for {results.topic_bert}. {_BOLD}"
    rows, cell = results.measures.where(experiment="ablation"), partial(results.cell, table=3)
    table = results.table("Table 3", caption, rows, ["method"], _FITTED, cell)
    return replace(table, layout=as_in_the_paper(table, 0, titles(_COMPARED), across=False))


def table4(results: PaperResults) -> Table:
    rows: list[list[Cell]] = []
    for study, planned in results.plan["studies"].items():
        values, texts = results.values(f"study-{study}"), planned["dataset"]
        start: list[Cell] = [
            results.config.dataset_label(texts),
            Number(values["texts"], "d"),
            Number(values["kappa"], ".2f", results.paper.first(4, "kappa", dataset=texts)),
        ]
        for run in results.measures.where(experiment=study).groups("method"):
            cells = [results.cell(run, measure, table=4) for measure in _MATCHES]
            rows.append([*start, results.name("method", run.key("method")), *cells])
        chance = [Number(values["every_word"].get(measure), ".2f") for measure in _MATCHES]
        rows.append([*start, "Every word lit", *chance])
    caption = (
        "Causal importance (CI) of words for BERT, from LRP-based relevance, against marked words. "
        f"{_marked_by(results)} Random concepts are the control. The last row gives every word a "
        "CI of 1, so its average precision is that of chance."
    )
    header = ["Texts", "Count", "Cohen's κ", "Method", *titles(_MATCHES)]
    return _table(results, 4, caption, header, rows, grouped=3)


def _marked_by(results: PaperResults) -> str:
    config, studies = results.config, results.plan["studies"]
    if reason := results.plan["no_rationales"]:
        text = f"The Yelp-HAT rows were not built, because {reason}."
    elif studies["human"]["dataset"] == "yelp_hat":
        kappa, ours, theirs = (
            results.paper.first(4, measure, method=method)
            for measure, method in (("kappa", ""), ("ci", "causalconcept"), ("ci", "conceptshap"))
        )
        text = (
            f"Yelp-HAT reviews of up to {config.rationales.max_words} words, marked by crowd "
            f"workers (Sen et al., 2020) and explained with the "
            f"{config.dataset_label(config.sentiment_data)} BERT, stand in for the paper's "
            f"unreleased study of AG News. There, κ is {kappa:.2f}, and the CI of marked words is "
            f"{ours:.2f} for CausalConcept and {theirs:.2f} for ConceptSHAP."
        )
    else:
        text = "The marked words are the planted topic words; no person marked them, so κ is n/a."
    if "questionnaire" in studies:
        text += f" The {results.topic_label} rows score the questionnaire's answers."
    return text


def table5(results: PaperResults) -> Table:
    rows: list[list[Cell]] = [
        [
            shapes.key("dataset").removeprefix("shapes_"),
            results.cell(shapes, "accuracy", table=5),
            results.name("method", run.key("method")),
            *(results.cell(run, measure, table=5) for measure in _FITTED),
        ]
        for shapes in results.measures.where(experiment="shapes").groups("dataset")
        for run in shapes.groups("method")
    ]
    caption = (
        "The CNN on the shapes as confounding grows (p_cor 0.50 is none). Accuracy and RAcc are "
        f"means over the 15 labels. {_BOLD}"
    )
    header = ["p_cor", "Accuracy", "Method", *titles(_FITTED)]
    table = Table("Table 5", results.caption(caption), header, rows, grouped=2)
    return replace(table, layout=as_in_the_paper(table, 1, titles(_COMPARED), across=False))


def table6(results: PaperResults) -> Table:
    columns = {"train_rows": "Train", "test_rows": "Test", "labels": "Labels", "mean_size": "Size"}
    rows: list[list[Cell]] = []
    for name, dataset in results.plan["datasets"].items():
        values = results.values(f"data-{name}")
        key = "shapes" if dataset["source"] == "shapes" else name
        cells = [
            Number(values[column], ",.0f", results.paper.first(6, column, dataset=key))
            for column in columns
        ]
        rows.append([results.config.dataset_label(name), *cells])
    caption = (
        "The data sets. Size is the mean number of words, or the side of an image in pixels. "
        f"{_data_limits(results)}"
    )
    return _table(results, 6, caption, ["Data set", *columns.values()], rows)


def _data_limits(results: PaperResults) -> str:
    """A sentence for each way in which a real data set falls short of the official one."""
    text = ""
    for name in dict.fromkeys(run["dataset"] for run in results.runs("main")):
        dataset, label = results.config.datasets[name], results.config.dataset_label(name)
        is_papers = results.paper.all(6, "labels", dataset=name)
        # Other data may stand under the name of one of the paper's.
        known = is_papers or name not in ("imdb", "ag_news")
        official = (dataset.official_train_rows or 0) if known else 0
        if (had := results.values(f"data-{name}").get("source_train_rows", official)) < official:
            text += (
                f"The copy of {label} used here has {had:,} of the {official:,} official training "
                f"rows ({had / official:.0%}). "
            )
        if kept := dataset.keep_words:
            text += f"{label} texts keep their first {kept.first} and last {kept.last} words. "
    return text


def table7(results: PaperResults) -> Table:
    rows: list[list[Cell]] = [
        [
            results.name("dataset", runs.key("dataset")),
            *(results.cell(run, "seconds", table=7) for run in runs.groups("method")),
        ]
        for runs in results.measures.where(experiment="main", model="bert").groups("dataset")
    ]
    caption = (
        f"Seconds to fit each method on BERT's stored activations, on {hardware(results, 'fit')}."
    )
    where = ", and are for the full data on a GTX 1080 Ti"
    return _table(results, 7, caption, ["Data set", *_methods(results)], rows, where=where)
