"""Run part of the cpu scale in bf16, and set its measures beside the published ones in fp32.

python -m workflow.checks.precision [DATA_DIR]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from causalconcept.runtime.hardware import Hardware
from workflow import ROOT, legacy
from workflow.checks.runs import finish
from workflow.jobs.records import read_record

PUBLISHED = ROOT / "results/published/cpu/records"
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


def by_seed(records: Path, job: str, precision: str) -> pd.DataFrame:
    (record,) = (
        file for file in records.glob(f"*-{job}.json") if legacy.step_of(file.stem) == "evaluate"
    )
    found = read_record(record)
    if found["hardware"]["precision"] != precision:
        raise SystemExit(f"{record} was not measured in {precision}.")
    return pd.DataFrame(map(legacy.flat_values, found["values"].values()))


def compare(job: str, records: Path) -> pd.DataFrame:
    full = by_seed(PUBLISHED, job, "fp32")[MEASURES]
    mixed = by_seed(records, job, "bf16").reindex(columns=MEASURES)
    table = pd.DataFrame(
        {"fp32": full.mean(), "bf16": mixed.mean(), "spread": full.max() - full.min()}
    )
    return table.assign(within=(table["bf16"] - table["fp32"]).abs() <= table["spread"])


def check(data_dir: str | None = None) -> None:
    if Hardware.detect().precision != "bf16":
        raise SystemExit("bf16 is slow on this machine, so the run could take hours.")
    config = ["scale=cpu", "precision=bf16"]
    config += [f"data_dir={Path(data_dir).resolve()}"] if data_dir else []
    with tempfile.TemporaryDirectory() as scratch:
        targets = (f"results/cpu/records/evaluate-{job}.json" for job in JOBS)
        finish(Path(scratch), *targets, "--cores", "8", "--config", *config)
        table = pd.concat({job: compare(job, Path(scratch, "results/cpu/records")) for job in JOBS})
    print(table.round(3).to_string())
    print(f"{table['within'].sum()} of {len(table)} means moved less than fp32's seeds lie apart.")
    if not table["within"].all():
        raise SystemExit(1)


if __name__ == "__main__":
    check(*sys.argv[1:])
