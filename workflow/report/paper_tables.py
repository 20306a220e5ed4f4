"""The paper's Tables 1 to 7, each with its values."""

from dataclasses import replace
from itertools import groupby

from workflow.evaluation.measures import MEASURES, RATIONALES, measures_of, titles
from workflow.experiments.paper import ONLY_IN_TABLE_1
from workflow.report.cost_tables import hardware
from workflow.report.off_data import BY_REMOVAL, with_off_data_note
from workflow.report.paper_layout import as_in_the_paper, has_papers_value
from workflow.report.results import Results, RunResult, by_effect
from workflow.report.table import Cell, Number, Table

KEYWORDS_SHOWN = 10
_FITTED = ("racc", "ace", "delta_acc", "concepts_left")
_COMPARED = ("ace", "delta_acc", "racc")  # in the order of the paper's Table 1
_BOLD = "The highest value is in bold."
_MATCHES = measures_of(RATIONALES)


def cell(run: RunResult, measure: str, paper: float | None = None) -> Number:
    # A fit has taken its seconds even if its decoder then fails on the test rows.
    failed = "failed" in run and not (measure == "seconds" and measure in run)
    value = f"failed: {run['failed']}" if failed else run.get(measure)
    return with_off_data_note(Number(value, MEASURES[measure].format or "", paper), measure, [run])


def _beside_paper(results: Results, table: int, run: RunResult, measure: str) -> Number:
    return cell(run, measure, results.papers_value(table, measure, run))


def _with_dropped(number: Number, run: RunResult) -> Number:
    if not run.get("dropped") or "failed" in run:
        return number
    left, dropped = run["concepts_left"], len(run["dropped"])
    note = f"A mean over the {left:.0f} concepts left after dropping {dropped} unused."
    return replace(number, note=f"{number.note} {note}".strip())


def _accuracy(results: Results, table: int, run: RunResult) -> Number:
    paper = results.papers_value(table, "accuracy", run, method="")
    return cell(results.classifier(run), "accuracy", paper)


def _methods(results: Results) -> list[str]:
    return [method.label for method in results.config.methods.values()]


def _table(
    results: Results,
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


def table1(results: Results) -> Table:
    printed: list[list[Cell]] = []
    rows: list[list[Cell]] = []
    for _, group in groupby(results.runs("main"), lambda run: (run["dataset"], run["model"])):
        runs = list(group)
        start: list[Cell] = [results.name(runs[0], key) for key in ("dataset", "model")]
        start.append(_accuracy(results, 1, runs[0]))
        by_measure = {}
        for measure in _FITTED:
            cells = [_beside_paper(results, 1, run, measure) for run in runs]
            if measure in BY_REMOVAL:
                cells = list(map(_with_dropped, cells, runs))
            by_measure[measure] = [*start, MEASURES[measure].title, *cells]
        rows += by_measure.values()
        printed += (by_measure[measure] for measure in _COMPARED)
    caption = (
        f"Faithfulness (RAcc) and effect (ACE, ΔAcc) of {results.config.n_concepts} concepts "
        "on test rows, each measured through the method's own decoder. CausalConcept's context "
        f"concept is not counted. {_BOLD} {_data_limits(results)}"
    )
    header = ["Data set", "Model", "Accuracy", "Measure", *_methods(results)]
    table = Table("Table 1", results.caption(caption), header, rows, grouped=3)
    layout = as_in_the_paper(replace(table, rows=printed), 2, _methods(results), across=True)
    return replace(table, layout=layout)


def table2(results: Results) -> Table:
    rows: list[list[Cell]] = []
    examples, place = [], {"dataset": results.config.topic_data, "model": "bert"}
    for run in results.runs("main", **place):
        name = results.name(run, "method")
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
        return [[*start, "", cell(run, "ace"), ""]]
    return [
        [*start, concept, Number(ice, ".3f"), ", ".join(list(words)[:KEYWORDS_SHOWN])]
        for concept, ice in by_effect(run)
        if (words := run["keywords"].get(concept)) is not None
    ]


def table3(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [results.name(run, "method"), *(_beside_paper(results, 3, run, name) for name in _FITTED)]
        for run in results.runs("ablation")
    ]
    caption = f"CausalConcept without each loss, for {results.topic_bert}. {_BOLD}"
    table = Table("Table 3", results.caption(caption), ["Method", *titles(_FITTED)], rows)
    return replace(table, layout=as_in_the_paper(table, 0, titles(_COMPARED), across=False))


def table4(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for study, planned in results.plan["studies"].items():
        values, texts = results.values(f"study-{study}"), planned["dataset"]
        start: list[Cell] = [
            results.config.dataset_label(texts),
            Number(values["texts"], "d"),
            Number(values["kappa"], ".2f", results.paper.first(4, "kappa", dataset=texts)),
        ]
        for run in results.study_runs(study):
            cells = [_beside_paper(results, 4, run | {"dataset": texts}, name) for name in _MATCHES]
            rows.append([*start, results.name(run, "method"), *cells])
        chance = [cell(values["every_word"], measure) for measure in _MATCHES]
        rows.append([*start, "Every word lit", *chance])
    caption = (
        "Causal importance (CI) of words for BERT, from LRP-based relevance, against marked words. "
        f"{_marked_by(results)} The last row gives every word a CI of 1, so its average precision "
        "is that of chance."
    )
    header = ["Texts", "Count", "Cohen's κ", "Method", *titles(_MATCHES)]
    return _table(results, 4, caption, header, rows, grouped=3)


def _marked_by(results: Results) -> str:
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


def table5(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [
            run["dataset"].removeprefix("shapes_"),
            _accuracy(results, 5, run),
            results.name(run, "method"),
            *(_beside_paper(results, 5, run, measure) for measure in _FITTED),
        ]
        for run in results.runs("shapes")
    ]
    caption = (
        "The CNN on the shapes as confounding grows (p_cor 0.50 is none). Accuracy and RAcc are "
        f"means over the 15 labels. {_BOLD}"
    )
    header = ["p_cor", "Accuracy", "Method", *titles(_FITTED)]
    table = Table("Table 5", results.caption(caption), header, rows, grouped=2)
    return replace(table, layout=as_in_the_paper(table, 1, titles(_COMPARED), across=False))


def table6(results: Results) -> Table:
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


def _data_limits(results: Results) -> str:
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


def table7(results: Results) -> Table:
    label = results.config.dataset_label
    rows: list[list[Cell]] = [
        [label(dataset), *(_beside_paper(results, 7, run, "seconds") for run in runs)]
        for dataset, runs in groupby(results.runs("main", model="bert"), lambda run: run["dataset"])
    ]
    caption = (
        f"Seconds to fit each method on BERT's stored activations, on {hardware(results, 'fit')}."
    )
    where = ", and are for the full data on a GTX 1080 Ti"
    return _table(results, 7, caption, ["Data set", *_methods(results)], rows, where=where)
