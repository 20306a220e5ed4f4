"""Every measured value of a run as one long table."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from workflow.experiments.budgets import BUDGETS
from workflow.experiments.evidence import EVIDENCE
from workflow.experiments.paper import PAPER_TABLES
from workflow.report.evidence_results import Evidence
from workflow.report.leaderboard.measures_csv import leaderboard_rows
from workflow.report.results import Results, RunResult, StageResults
from workflow.report.socrat.measures_csv import socrat_rows

COLUMNS = ["experiment", "dataset", "model", "layer", "method", "n_concepts", "seed"]
Row = dict[str, Any]


def measures(stages: dict[str, Any]) -> pd.DataFrame:
    """Where two stages measured something, the earlier has the say."""
    writers: Any = {"paper_tables": _paper_rows, "evidence": _evidence_rows, "socrat": socrat_rows}
    writers |= {"budgets": _budget_rows, "leaderboard": leaderboard_rows}
    rows = [row for name, results in stages.items() for row in writers[name](results)]
    frame = pd.DataFrame(rows, columns=[*COLUMNS, "measure", "value"], dtype=object)
    return frame.astype({"value": float}).drop_duplicates([*COLUMNS, "measure"])


def _paper_rows(results: Results) -> Iterator[Row]:
    for experiment in PAPER_TABLES.experiments:
        name, study = experiment.name, results.plan["studies"].get(experiment.study)
        if not experiment.study:
            for run in results.runs(name):
                if "accuracy" in experiment.measures and (classifier := results.classifier(run)):
                    yield _of_classifier(run, name, "accuracy", classifier["accuracy"])
                yield from _of_method(run, name, experiment.measures)
        elif study:
            for run in results.study_runs(experiment.study):
                on_study = run | {"dataset": study["dataset"]}
                if (kappa := results.values(f"study-{experiment.study}")["kappa"]) is not None:
                    yield _of_classifier(on_study, name, "kappa", kappa)
                yield from _of_method(on_study, name, experiment.measures)


def _evidence_rows(evidence: Evidence) -> Iterator[Row]:
    for experiment in EVIDENCE.experiments:
        # Table 4 may use more texts, so these have a name of their own.
        name = f"{experiment.name}_seeds" if experiment.study else experiment.name
        for run in evidence.runs(experiment.name):
            yield from _of_method(run, name, experiment.measures)


def _budget_rows(results: StageResults) -> Iterator[Row]:
    for experiment in BUDGETS.experiments:
        for run in results.runs(experiment.name):
            yield from _of_method(run, experiment.name, experiment.measures)


def _of_classifier(run: RunResult, experiment: str, measure: str, value: float) -> Row:
    key = {column: run[column] for column in ("dataset", "model", "layer", "seed")}
    return {**key, "experiment": experiment, "measure": measure, "value": value}


def _of_method(run: RunResult, experiment: str, names: list[str]) -> Iterator[Row]:
    found = {name: run[name] for name in names if name in run}
    method = {column: run[column] for column in ("method", "n_concepts")}
    for name, value in ({"failed": 1} if "failed" in run else found).items():
        yield _of_classifier(run, experiment, name, value) | method
