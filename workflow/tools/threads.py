"""Measure how far the smoke run's values move when each job has two threads instead of one."""

import tempfile
from pathlib import Path

import pandas as pd
import yaml

from workflow import ROOT
from workflow.tools.harness import finish, measures, start

# Training amplifies rounding. Each tolerance is about twice the largest move measured in bf16.
TOLERANCES = dict.fromkeys(("accuracy", "racc", "completeness", "ace", "delta_acc"), 0.05)
TOLERANCES |= {"c_v": 0.15, "c_uci": 0.4, "concepts_left": 2}
OTHER_TOLERANCE = 0.1


def run(precision: str, target: str) -> None:
    compare(_values(target, precision, threads=1), _values(target, precision, threads=2))


def compare(one: pd.Series, two: pd.Series) -> None:
    """Print how far each measure moved, and exit if any is beyond its tolerance."""
    if not one.index.equals(two.index):
        raise SystemExit(f"Only one run has {list(one.index.symmetric_difference(two.index))}.")
    moved = (one - two).abs()
    table = moved.groupby("measure").agg(["median", "max"])
    table["tolerance"] = [TOLERANCES.get(measure, OTHER_TOLERANCE) for measure in table.index]
    print(table.to_string())
    equal, close = (moved == 0).mean(), (moved <= 0.01).mean()
    print(f"Of {len(moved)} values, {equal:.0%} are equal and {close:.0%} within 0.01.")
    if beyond := list(table.index[table["max"] > table["tolerance"]]):
        raise SystemExit(f"These moved too far: {', '.join(beyond)}.")


def _values(target: str, precision: str, threads: int) -> pd.Series:
    rules = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())["set-threads"]
    options = ["--cores", "2", "--set-threads", *(f"{rule}={threads}" for rule in rules)]
    with tempfile.TemporaryDirectory() as scratch:
        finish(folder := Path(scratch), start(folder, target, *options, precision=precision))
        return measures(folder).astype(float)
