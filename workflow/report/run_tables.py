"""Tables that the paper does not have: completeness, the classifiers' training, the run's cost."""

from datetime import datetime

from scipy.stats import binomtest

from workflow.plan import site_name
from workflow.records import Record
from workflow.report.paper_tables import cell, hardware
from workflow.report.results import Results, StageResults
from workflow.report.table import Cell, Number, Table


def completeness(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for run in (*results.runs("main"), *results.runs("shapes")):
        if results.settings["methods"][run["method"]].get("shapley"):
            values = sorted((run.get("shapley") or {}).items(), key=lambda item: -item[1])
            names = [results.label(run[key]) for key in ("method", "dataset", "model")]
            listed = ", ".join(f"#{concept} {value:z.2f}" for concept, value in values)
            rows.append([*names, cell(run, "completeness"), listed])
    limit = results.settings["shapley_rows"]
    caption = (
        "Completeness is the concepts' accuracy above chance, as a share of the model's. Shapley "
        f"values, on {limit or 'all'} test rows, divide among the concepts what they add to a "
        "decoder that is given none. Each follows its concept's number."
    )
    header = ["Method", "Data set", "Model", "Completeness", "Shapley values"]
    return Table("Completeness", results.caption(caption), header, rows, grouped=2)


def classifiers(results: Results) -> Table:
    runs = (*results.runs("main"), *results.runs("shapes"))
    rows: list[list[Cell]] = []
    for (dataset, model), run in {(run["dataset"], run["model"]): run for run in runs}.items():
        record = results.records[f"train-{dataset}-{model}"]
        values, settings = record["values"], record["settings"]["classifier"]
        rate = f"{values['learning_rate']:g}"
        if values["learning_rate"] != (first := settings["schedule"]["learning_rate"]):
            rate += f" (it did not learn at {first:g})"
        site = results.by_name("activations")[site_name(run)]
        right = round(site["accuracy"] * site["test_rows"])
        low, high = binomtest(right, site["test_rows"]).proportion_ci(method="wilson")
        rows.append(
            [
                results.label(dataset),
                results.label(model),
                settings.get("checkpoint") or "from scratch",
                Number(values["train_rows"], ","),
                rate,
                Number(values.get("validation_accuracy"), ".1%"),
                Number(site["accuracy"], ".1%"),
                f"{low:.1%} to {high:.1%}",
                Number(site["fit_rows"], ","),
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


def cost(results: StageResults, training: str = "train") -> Table:
    stages: dict[str, list[Record]] = {}
    for name, record in results.records.items():
        stages.setdefault(name.partition("-")[0], []).append(record)
    stages["all"] = list(results.records.values())
    rows: list[list[Cell]] = []
    for stage, records in stages.items():
        seconds, memory_mb = wall_time_and_memory(records)
        minutes = [sum(record["processor_seconds"] for record in records) / 60, seconds / 60]
        numbers = [Number(value, ".1f") for value in (*minutes, memory_mb / 1000)]
        rows.append([stage, Number(len(records), "d"), *numbers])
    precisions = {one["hardware"].get("precision") for one in results.records.values()} - {None}
    caption = (
        f"What the stage cost, each job on {hardware(results, training)} in "
        f"{' and '.join(sorted(precisions))}. Processor time is summed over all threads, and is "
        "what to divide by the number of cores. Wall time counts while any job was at work, so it "
        "grows on a busy machine. Memory adds the peaks of jobs that overlapped: an upper bound."
    )
    header = ["Step", "Jobs", "Processor minutes", "Wall minutes", "Memory (GB)"]
    return Table("Cost", results.caption(caption), header, rows)


def wall_time_and_memory(records: list[Record]) -> tuple[float, int]:
    events = []
    for record in records:
        start, memory = (
            datetime.fromisoformat(record["started"]).timestamp(),
            record["peak_memory_mb"],
        )
        events += [(start, memory), (start + record["seconds"], -memory)]
    busy, previous, held, peak = 0.0, 0.0, 0, 0
    for moment, change in sorted(events):
        busy += moment - previous if held else 0
        previous, held = moment, held + change
        peak = max(peak, held)
    return busy, peak
