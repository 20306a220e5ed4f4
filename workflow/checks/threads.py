"""How far the smoke run's `paper_tables` move when each job has two threads, and not one.

python -m workflow.checks.threads [PRECISION]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from workflow import ROOT
from workflow.checks.runs import finish, smoke_values

# Training magnifies rounding. Each bound is about twice the largest move measured in bf16.
TOLERANCES = dict.fromkeys(("accuracy", "racc", "completeness", "ace", "delta_acc"), 0.05)
TOLERANCES |= {"c_v": 0.15, "c_uci": 0.4, "concepts_left": 2}
OTHER_TOLERANCE = 0.1


def values(folder: Path, threads: int, precision: str) -> pd.Series:
    rules = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())["set-threads"]
    chosen = ["--set-threads", *(f"{rule}={threads}" for rule in rules)]
    config = ["--config", "scale=smoke", f"precision={precision}"]
    finish(folder, "paper_tables", "--cores", "2", *chosen, *config)
    return smoke_values(folder).astype(float)


def check(precision: str = "auto") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        single, two = (values(Path(scratch, str(count)), count, precision) for count in (1, 2))
    if not single.index.equals(two.index):
        raise SystemExit(f"Only one run has {list(single.index.symmetric_difference(two.index))}.")
    moved = (single - two).abs()
    table = moved.groupby("measure").agg(["median", "max"])
    table["tolerance"] = [TOLERANCES.get(measure, OTHER_TOLERANCE) for measure in table.index]
    print(table.to_string())
    print(
        f"Of {len(moved)} values, {(moved == 0).mean():.0%} are equal and "
        f"{(moved <= 0.01).mean():.0%} within 0.01."
    )
    if beyond := list(table.index[table["max"] > table["tolerance"]]):
        raise SystemExit(f"These moved too far: {', '.join(beyond)}.")


if __name__ == "__main__":
    check(*sys.argv[1:])
