"""How far the smoke run's values move when each job has two threads, and not one.

python -m workflow.checks.threads [TARGET]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from workflow.checks.runs import finish, smoke_values
from workflow.sources import ROOT

# For a share or an effect. Training magnifies rounding, so a few values move much further.
TOLERANCE = 0.01
WITHIN = 0.9


def values(folder: Path, target: str, threads: int) -> pd.Series:
    rules = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())["set-threads"]
    chosen = [f"{rule}={threads}" for rule in rules]
    finish(folder, target, "--cores", "2", "--set-threads", *chosen, "--config", "scale=smoke")
    return smoke_values(folder).astype(float)


def check(target: str = "paper_tables") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        one, two = (values(Path(scratch, str(count)), target, count) for count in (1, 2))
    if not one.index.equals(two.index):
        raise SystemExit(f"Only one run has {list(one.index.symmetric_difference(two.index))}.")
    moved = (one - two).abs()
    print(moved.groupby("measure").agg(["median", "max"]).to_string())
    within = (moved <= TOLERANCE).mean()
    print(
        f"Of {len(moved)} values, {(moved == 0).mean():.0%} are equal and "
        f"{within:.0%} within {TOLERANCE}."
    )
    if within < WITHIN:
        raise SystemExit(f"That is fewer than {WITHIN:.0%}.")


if __name__ == "__main__":
    check(*sys.argv[1:])
