"""Tables beside the paper's: completeness, the classifiers' training, and all the keywords."""

from pathlib import Path
from typing import Any

from jinja2 import Template
from scipy.stats import binomtest

from workflow.paper.results import PaperResults
from workflow.paper.tables import keyword_rows
from workflow.report.table import Cell, Number, Table

_HIGHLIGHTS = Path(__file__).with_name("templates") / "highlights.html.jinja"
_RUN = ("method", "dataset", "model")
_ATTENTION_RULE = "the attention-gradient rule of Chefer et al. (ICCV 2021)"
_RULES = {
    "TransformerClassifier": _ATTENTION_RULE,
    "BertClassifier": "the LRP-based relevance of Chefer et al. (CVPR 2021)",
    "T5Classifier": _ATTENTION_RULE,
}


def completeness(results: PaperResults) -> Table:
    rows: list[list[Cell]] = []
    for run in (*results.runs("main"), *results.runs("shapes")):
        if results.config.methods[run["method"]].shapley:
            values = sorted((run.get("shapley") or {}).items(), key=lambda item: -item[1])
            names = [results.name(key, run[key]) for key in _RUN]
            listed = ", ".join(f"#{concept} {value:z.2f}" for concept, value in values)
            own = results.measures.where(experiment=["main", "shapes"], **{k: run[k] for k in _RUN})
            rows.append([*names, results.cell(own, "completeness"), listed])
    limit = results.config.shapley_rows
    caption = (
        "Completeness is the concepts' accuracy above chance, as a share of the model's. Shapley "
        f"values, on {limit or 'all'} test rows, divide among the concepts what they add to a "
        "decoder that is given none. Each follows its concept's number."
    )
    header = ["Method", "Data set", "Model", "Completeness", "Shapley values"]
    return Table("Completeness", results.caption(caption), header, rows, grouped=2)


def classifiers(results: PaperResults) -> Table:
    runs = (*results.runs("main"), *results.runs("shapes"))
    rows: list[list[Cell]] = []
    for (dataset, model), run in {(run["dataset"], run["model"]): run for run in runs}.items():
        record = results.records[f"train-{dataset}-{model}"]
        values, settings = record["values"], record["settings"]["classifier"]
        rate = f"{values['learning_rate']:g}"
        if values["learning_rate"] != (first := settings["schedule"]["learning_rate"]):
            rate += f" (it did not learn at {first:g})"
        tested = results.classifier(run)
        right = round(tested["accuracy"] * tested["test_rows"])
        low, high = binomtest(right, tested["test_rows"]).proportion_ci(method="wilson")
        rows.append(
            [
                results.name("dataset", run["dataset"]),
                results.name("model", run["model"]),
                settings.get("checkpoint") or "from scratch",
                Number(values["train_rows"], ","),
                rate,
                Number(values.get("validation_accuracy"), ".1%"),
                Number(tested["accuracy"], ".1%"),
                f"{low:.1%} to {high:.1%}",
                Number(tested["fit_rows"], ","),
            ]
        )
    caption = (
        "How each classifier was trained, its accuracy, and the rows given to concept methods."
    )
    header = ["Data set", "Model", "Start", "Training rows", "Learning rate", "Validation", "Test"]
    return Table(
        "Classifiers",
        results.caption(caption),
        [*header, "95% interval", "Concept rows"],
        rows,
        grouped=1,
    )


def keywords(results: PaperResults) -> Table:
    runs = results.runs("main", dataset=results.config.topic_data)
    rows = [
        row
        for run in runs
        for row in keyword_rows(
            run, [results.name("model", run["model"]), results.name("method", run["method"])]
        )
    ]
    rules = " ".join(
        f"For {results.config.model_label(model)} they come from {_rule(results, model)}."
        for model in dict.fromkeys(run["model"] for run in runs)
    )
    caption = results.caption(f"Every method's keywords on {results.topic_label}. {rules}")
    header = ["Model", "Method", "Concept", "ICE", "Keywords"]
    template = Template(_HIGHLIGHTS.read_text(encoding="utf-8"), autoescape=True, trim_blocks=True)
    preface = template.render(highlights=_highlights(results))
    return Table("Keywords", caption, header, rows, grouped=2, preface=preface)


def _highlights(results: PaperResults) -> dict[str, list[dict[str, Any]]]:
    """Return each classifier's example texts, each with every method's word scores. BERT's lead."""
    by_model: dict[str, dict[str, Any]] = {"bert": {}}
    for run in results.runs("main", dataset=results.config.topic_data):
        if "failed" not in run:
            by_model.setdefault(run["model"], {})[results.name("method", run["method"])] = run[
                "examples"
            ]
    return {
        f"{results.config.model_label(model)} on {results.topic_label}": [
            dict(zip(examples, text, strict=True)) for text in zip(*examples.values(), strict=True)
        ]
        for model, examples in by_model.items()
        if examples
    }


def _rule(results: PaperResults, model: str) -> str:
    kind = results.config.models[model].class_path.rpartition(".")[2]
    return _RULES.get(kind, "gradient × input, or LRP if it is a BERT")
