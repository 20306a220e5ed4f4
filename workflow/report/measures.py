"""Every measured value of a run as one long table."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from workflow.report.evidence import Evidence
from workflow.report.results import Results, Run
from workflow.report.socrat.measures import socrat_rows
from workflow.report.socrat.results import SocratResults

COLUMNS = ["experiment", "dataset", "model", "layer", "method", "n_concepts", "seed"]
EFFECTS = ("racc", "ace", "delta_acc")
COHERENCE = ("c_uci", "c_npmi", "c_v", "c_w2v")
MATCHES = ("ci", "ci_other", "average_precision")
_FIT = (*EFFECTS, "concepts_left", "completeness", "seconds")


def measures(
    results: Results | None, evidence: Evidence | None, socrat: SocratResults | None
) -> pd.DataFrame:
    """Where two stages measured something, the paper's stage has the say."""
    rows = [*(_rows(results) if results else ()), *(_evidence_rows(evidence) if evidence else ())]
    rows += socrat_rows(socrat) if socrat else ()
    frame = pd.DataFrame(rows, columns=[*COLUMNS, "measure", "value"])
    frame = frame.astype({"layer": "Int64", "n_concepts": "Int64", "value": float})
    return frame.drop_duplicates([*COLUMNS, "measure"])


def _evidence_rows(evidence: Evidence) -> Iterator[dict[str, Any]]:
    coherence = evidence.values("coherence-seeds")
    for experiment in evidence.plan["experiments"]:
        for run in evidence.runs(experiment):
            found = run.get("measures", {}) | coherence.get(run["name"], {})
            if experiment == "human":
                # Table 4 may use more texts, so these have a name of their own.
                yield from _of_method(run | found, "human_seeds", MATCHES)
            else:
                names = tuple(name for name in found if name not in MATCHES)
                yield from _of_method(run | found, experiment, names)


def _rows(results: Results) -> Iterator[dict[str, Any]]:
    for experiment in results.plan["experiments"]:
        names = (*_FIT, *COHERENCE) if experiment in ("layers", "concept_count") else _FIT
        for run in results.runs(experiment):
            if experiment in ("main", "shapes"):
                yield _of_classifier(run, experiment, "accuracy", results.accuracy(run))
            yield from _of_method(run, experiment, names)
    for study, planned in results.plan["studies"].items():
        kappa = results.values(f"study-{study}")["kappa"]
        for run in results.study_runs(study):
            on_study = run | {"dataset": planned["dataset"]}
            if kappa is not None:
                yield _of_classifier(on_study, study, "kappa", kappa)
            yield from _of_method(on_study, study, MATCHES)


def _of_classifier(run: Run, experiment: str, measure: str, value: float) -> dict[str, Any]:
    key = {column: run[column] for column in ("dataset", "model", "layer", "seed")}
    return {**key, "experiment": experiment, "measure": measure, "value": value}


def _of_method(run: Run, experiment: str, names: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    values = {"failed": 1} if "failed" in run else {one: run[one] for one in names if one in run}
    method = {column: run[column] for column in ("method", "n_concepts")}
    for name, value in values.items():
        yield _of_classifier(run, experiment, name, value) | method
