"""Running the workflow in a scratch folder, and reading what it measured."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from workflow import ROOT

CONSOLE = "console.log"


def start(folder: Path, *arguments: str) -> "subprocess.Popen[bytes]":
    """In a process group of its own, so that all of it can be killed."""
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    command += ["--workflow-profile", str(ROOT / "profiles" / "default"), *arguments]
    with (folder / CONSOLE).open("w") as console:
        return subprocess.Popen(
            command, cwd=folder, stdout=console, stderr=console, start_new_session=True
        )


def finish(folder: Path, *arguments: str) -> str:
    """Returns what it printed."""
    failed, printed = start(folder, *arguments).wait(), (folder / CONSOLE).read_text()
    if failed:
        raise SystemExit(f"The run failed:\n{printed[-3000:]}")
    return printed


def smoke_values(folder: Path) -> pd.Series:
    """All of measures.csv but the timings, exactly as written."""
    rows = pd.read_csv(folder / "results/smoke/measures.csv", dtype=str, keep_default_na=False)
    return rows[rows["measure"] != "seconds"].set_index(list(rows.columns[:-1]))["value"]
