"""What the tools share: timing a function, and running the workflow in a scratch folder."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from workflow import ROOT

LOG, ROUNDS = "console.log", 3
Work = Callable[[], Any]


def seconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(*works: Work, rounds: int) -> list[float]:
    """Time the functions in alternation, so that a drift in the machine's speed affects all."""
    times = [list(map(seconds, works)) for _ in range(rounds)]
    return list(map(median, zip(*times, strict=True)))


def start(folder: Path, *arguments: str, **config: str) -> subprocess.Popen[bytes]:
    """Start Snakemake in a process group of its own, at smoke scale unless `config` has another."""
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "snakemake", *arguments]
    command += ["--snakefile", str(ROOT / "Snakefile")]
    command += ["--workflow-profile", str(ROOT / "profiles/default")]
    command += [
        "--config",
        *(f"{key}={value}" for key, value in ({"scale": "smoke"} | config).items()),
    ]
    with (folder / LOG).open("w") as log:
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)


def finish(folder: Path, process: subprocess.Popen[bytes]) -> str:
    """Wait for the run in `folder` and return its output, or exit if it failed."""
    status, output = process.wait(), (folder / LOG).read_text()
    if status:
        raise SystemExit(f"The run failed:\n{output[-3000:]}")
    return output


def records(folder: Path) -> set[Path]:
    """Return the record of each job that has finished."""
    return set(folder.glob("results/*/records/**/*.json"))


def measures(folder: Path) -> pd.Series:
    """Return the values of measures.csv as text, without the timings."""
    (path,) = folder.glob("results/*/measures.csv")
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    rows = rows[rows["measure"] != "seconds"]
    return rows.set_index(list(rows.columns.drop("value")))["value"]
