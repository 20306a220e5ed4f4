"""From each job's needs to each target's, and a comparison with what a run measured."""

from pathlib import Path

import pandas as pd

from workflow import legacy
from workflow.estimating import h100
from workflow.jobs.records import read_record


def report(jobs: pd.DataFrame, targets: dict[str, list[str]], hardware: dict, cores: int) -> str:
    """`jobs` has a row for each job that was tried."""
    on_gpu, here, projected = hardware["device"] == "cuda", {}, {}
    for target, names in targets.items():
        own = jobs[jobs.index.isin(names)]
        hours = own["seconds"].sum() / 3600
        times = {"Processor hours": hours, f"Hours on {cores} cores": hours / cores}
        here[target] = {
            "Jobs": len(names),
            **({"Hours, one job at a time": hours} if on_gpu else times),
            f"Largest job (GB{' of the GPU' * on_gpu})": max([0, *own["memory_mb"]]) / 1000,
            "Disk (GB)": own["disk_mb"].sum() / 1000,
        }
        alone, shared = h100.hours([0, *own["operations"]], [0, *own["h100_seconds"]])
        projected[target] = {
            "Million operations": own["operations"].sum() / 1e6,
            "PFLOP": own["flops"].sum() / 1e15,
            "Hours, one job at a time": alone,
            "Hours at best": shared,
        }
    untried = sorted({*map(legacy.step_of, set(targets["all"]) - set(jobs.index))})
    parts = [
        f"Estimates for {hardware['name']} in {hardware['precision']}, each target from nothing:",
        _table(here),
        f"Left out: the leaderboard, downloads, tables, figures and the jobs {', '.join(untried)}.",
    ]
    if jobs["operations"].any():
        title = "A projection for one H100, from counted operations and not from a run on one:"
        parts += [title, _table(projected), h100.ASSUMPTIONS]
    return "\n\n".join(parts)


def compare(jobs: pd.DataFrame, records: Path) -> str:
    """For each kind of job, over the jobs that have both an estimate and a record."""
    rows = []
    for file in sorted(records.glob("*.json")):
        step, (_, dash, rest) = legacy.step_of(file.stem), file.stem.partition("-")
        if (name := step + dash + rest) in jobs.index:
            record, estimate = read_record(file), jobs.loc[name]
            on_gpu = record["hardware"].get("device") == "cuda"
            seconds = record["seconds" if on_gpu else "processor_seconds"]
            memory = (estimate["memory_mb"], record["peak_memory_mb"])
            rows.append((step, estimate["seconds"], seconds, *memory))
    if not rows:
        return f"{records} holds no record of a job that was estimated."
    both, found = pd.DataFrame(rows).set_index(0), {}
    for step, own in (*both.groupby(0), ("all", both)):
        (estimated, measured), (planned, peak) = own[[1, 2]].sum(), own[[3, 4]].max()
        found[step] = {
            "Jobs": len(own),
            "Estimated minutes": estimated / 60,
            "Measured minutes": measured / 60,
            "Ratio": estimated / measured,
            "Ratio of shares": estimated / both[1].sum() / (measured / both[2].sum()),
            "Ratio of memory": planned / peak,
        }
    return _table(found)


def _table(rows: dict) -> str:
    return pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:,.2f}".format)
