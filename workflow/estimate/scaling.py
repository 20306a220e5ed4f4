"""The job `estimate`: scale each kind of job's published time by its work and by the trials."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from causalconcept.errors import InputError
from causalconcept.writing.files import write_text
from workflow import PUBLISHED, ROOT
from workflow.config.fields import Json
from workflow.estimate.work import at_tokens, kind_of, stored_rows, work_of
from workflow.jobs.job import Job
from workflow.jobs.records import Record, read_record
from workflow.report.archives import read_archive

# Their time goes into a large network. The others' goes into small operations, as a fit's does.
_LIKE_TRAINING = ("train", "activations", "task", "flawed")


class Rates:
    """The published seconds for a unit of work, and peak memory, by kind of job."""

    def __init__(self, records: dict[str, Record]) -> None:
        self._jobs = defaultdict(list)
        for name, record in records.items():
            work = work_of(name, record["settings"], _data(name, record["settings"], records))
            kind = kind_of(name, record["settings"])
            for size in range(1, len(kind) + 1):
                self._jobs[kind[:size]].append((record, work))

    def of(self, kind: tuple[str, ...]) -> tuple[float, float] | None:
        """Pool the published jobs that are most like `kind`. None if there is none of its step."""
        for size in range(len(kind), 0, -1):
            if jobs := self._jobs.get(kind[:size]):
                seconds = sum(record["processor_seconds"] for record, _ in jobs)
                memory = max(record["peak_memory_mb"] for record, _ in jobs)
                return seconds / sum(work for _, work in jobs), memory
        return None


def estimate(job: Job) -> None:
    settings, reference = job.settings, "smoke" if job.settings["scale"] == "smoke" else "cpu"
    archives = sorted((ROOT / PUBLISHED / reference).glob("records/*.tar.xz"))
    if not archives:
        raise InputError("estimate needs the published results; run it in a checkout.")
    published = {name: record for file in archives for name, record in read_archive(file).items()}
    trials = list(map(read_record, job.input.trials))
    datasets = {Path(file).stem: read_record(file) for file in job.input.datasets}
    jobs = needs(settings["jobs"], published, trials, datasets)
    write_text(Path(settings["folder"], "estimate.csv"), jobs.to_csv())
    text = summary(jobs, settings["targets"], trials[0]["hardware"], settings["cores"])
    write_text(Path(settings["folder"], "estimate.txt"), text)
    # So that the next call measures anew. `temp()` would spare the inputs of a target.
    for file in job.input.trials:
        Path(file).unlink()


def needs(
    jobs: Json, published: dict[str, Record], trials: list[Record], datasets: dict[str, Record]
) -> pd.DataFrame:
    """Return the seconds, memory and disk of each job that has a published job of its step."""
    rates, found = Rates(published), {}
    by_cell = {_cell(trial["settings"]["run"]): trial for trial in trials}
    bert = next(trial for cell, trial in by_cell.items() if cell[1] == "bert")
    for name, settings in sorted(jobs.items()):
        step, data = name.partition("-")[0], _data(name, settings, datasets)
        if not (rate := rates.of(kind_of(name, settings))):
            continue
        trial = by_cell.get(_cell(_classifier(name, settings)), bert)
        run, measured = trial["settings"]["run"], trial["values"]
        if step in _LIKE_TRAINING or at_tokens(settings):
            here, there = measured["train"], rates.of(("train", run["model"], run["dataset"]))
        else:
            alike = ("fit", "pooled", "causalconcept", run["model"], run["dataset"])
            here, there = measured["fit"], rates.of(alike)
        disk = measured["weights_mb"] * (step == "train")
        if step == "activations":
            disk = stored_rows(settings, data) * measured[f"row_mb_{settings['layer']['layer']}"]
        found[name] = {
            "seconds": work_of(name, settings, data) * rate[0] * (here / there[0] if there else 1),
            "memory_mb": max(rate[1], trial["peak_memory_mb"] * (step == "train")),
            "disk_mb": disk,
        }
    return pd.DataFrame.from_dict(found, orient="index").rename_axis("job")


def summary(jobs: pd.DataFrame, targets: dict[str, list[str]], hardware: Json, cores: int) -> str:
    """A target has no figures if one of its jobs has none."""
    rows = {}
    for target, names in targets.items():
        own = jobs.reindex(names)
        hours = own["seconds"].sum(skipna=False) / 3600
        on_cpu = {"Processor hours": hours, f"Hours on {cores} cores": hours / cores}
        rows[target] = {
            "Jobs": len(names),
            **({"Hours, one job at a time": hours} if hardware["device"] == "cuda" else on_cpu),
            "Largest job (GB)": own["memory_mb"].max(skipna=False) / 1000,
            "Disk (GB)": own["disk_mb"].sum(skipna=False) / 1000,
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return (
        f"Estimates for {hardware['name']} in {hardware['precision']}, each target from nothing:"
        f"\n\n{table.to_string(float_format='{:,.2f}'.format, na_rep='n/a')}\n\n"
        "Downloads, tables and figures are left out. n/a means that no such job is published.\n"
    )


def _classifier(name: str, settings: Json) -> Json:
    """The data set and model that a job works on, or no names."""
    step, *rest = name.split("-")
    if step in ("train", "activations"):
        return {"dataset": rest[0], "model": rest[1]}
    return settings["runs"][0] if "classifier" in settings and "runs" in settings else {}


def _cell(classifier: Json) -> tuple[str, str]:
    """All levels of the shapes share a trial."""
    model = classifier.get("model", "")
    return "shapes" if model == "cnn" else classifier.get("dataset", ""), model


def _data(name: str, settings: Json, records: dict[str, Record]) -> Json:
    dataset = _classifier(name, settings).get("dataset")
    return records[f"data-{dataset}"]["values"] if dataset else {}
