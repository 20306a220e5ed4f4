"""Time each case against its baseline on the CPU, and write the ratios to speed.csv."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch

from causalconcept.runtime.hardware import Hardware
from causalconcept.writing.files import write_text
from workflow import RESULTS
from workflow.benchmark import load_config
from workflow.tools import CASES, speed_cases

TABLE = RESULTS / "published/speed.csv"


def run(data_dir: str | None, only: Sequence[str]) -> None:
    """Time the cases in `only`. The others keep their rows."""
    print(f"On {Hardware().name} with {torch.get_num_threads()} threads:")
    earlier = pd.read_csv(TABLE).to_numpy().tolist() if TABLE.is_file() else []
    config, rows = load_config("paper", {"data_dir": data_dir}), []
    with tempfile.TemporaryDirectory() as scratch:
        workload = speed_cases.Workload(config, Path(scratch))
        for case in CASES:
            if case not in only:
                rows += [row for row in earlier if row[0] == case]
                continue
            for baseline, ours, theirs, in_matmuls in getattr(speed_cases, case)(workload):
                share = f" ({in_matmuls:.0%} in matrix products)" if in_matmuls else ""
                print(
                    f"{case}: {ours:.1f} s{share}, and {theirs:.1f} s with {baseline}", flush=True
                )
                rows.append([case, baseline, round(theirs / ours, 2)])
    table = pd.DataFrame(rows, columns=["case", "baseline", "ratio"])
    write_text(TABLE, table.to_csv(index=False, lineterminator="\n"))
