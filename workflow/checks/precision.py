"""Run part of the cpu scale in fp32 and in bf16, and set their measures side by side.

python -m workflow.checks.precision [DATA_DIR]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from causalconcept.runtime.hardware import Hardware
from workflow.checks.runs import finish
from workflow.jobs.records import read_record

MEASURES = ["racc", "ace", "delta_acc", "erased_effect"]
# Between them they cover all that runs in bf16: training, φ and BERT's upper layers.
JOBS = [
    *(
        f"ag_news-{layer}-{method}-n10-seeds"
        for layer in ("bert-12", "t5-6")
        for method in ("causalconcept", "conceptshap", "reliance")
    ),
    "ag_news-bert-9-causalconcept-n10-layer_budget-seeds",
]


def by_seed(precision: str, data_dir: str | None) -> list[pd.DataFrame]:
    """Run the jobs in this precision, and return each one's measures."""
    config = ["scale=cpu", f"precision={precision}"]
    config += [f"data_dir={Path(data_dir).resolve()}"] if data_dir else []
    targets = [f"results/cpu/records/evaluate-{job}.json" for job in JOBS]
    with tempfile.TemporaryDirectory() as scratch:
        finish(Path(scratch), *targets, "--cores", "8", "--config", *config)
        values = [read_record(Path(scratch, target))["values"].values() for target in targets]
    return [pd.DataFrame(list(runs)).reindex(columns=MEASURES) for runs in values]


def compare(full: pd.DataFrame, mixed: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(
        {"fp32": full.mean(), "bf16": mixed.mean(), "spread": full.max() - full.min()}
    )
    return table.assign(within=(table["bf16"] - table["fp32"]).abs() <= table["spread"])


def check(data_dir: str | None = None) -> None:
    if Hardware.detect().precision != "bf16":
        raise SystemExit("bf16 is slow on this machine, so the run could take hours.")
    table = pd.concat(map(compare, by_seed("fp32", data_dir), by_seed("bf16", data_dir)), keys=JOBS)
    print(table.round(3).to_string())
    print(f"{table['within'].sum()} of {len(table)} means moved less than fp32's seeds lie apart.")
    if not table["within"].all():
        raise SystemExit(1)


if __name__ == "__main__":
    check(*sys.argv[1:])
