"""Run the cpu scale's `evidence` in fp32 and in bf16, and compare the means over seeds."""

import tempfile
from itertools import product
from pathlib import Path

import pandas as pd

from causalconcept.runtime.hardware import Hardware
from workflow.tools.harness import finish, measures, start

MEASURES = ["racc", "ace", "delta_acc", "erased_effect"]
KEYS = ["experiment", "model", "layer", "method", "measure"]
# On AG News. Together they cover all that runs in bf16: training, φ and BERT's upper layers.
_METHODS = ("causalconcept", "conceptshap", "reliance")
COMPARED = [
    *product(["main"], ["bert"], ["12"], _METHODS, MEASURES),
    *product(["main"], ["t5"], ["6"], _METHODS, MEASURES),
    *product(["layers"], ["minilm"], ["9"], ["causalconcept"], MEASURES),
]


def run(data_dir: str | None) -> None:
    if Hardware.detect().precision != "bf16":
        raise SystemExit("This machine has no native bf16, so the run would be very slow.")
    config = {"data_dir": str(Path(data_dir).resolve())} if data_dir else {}
    compare(_values(precision="fp32", **config), _values(precision="bf16", **config))


def compare(fp32: pd.Series, bf16: pd.Series) -> None:
    """Print the means, and exit if any moved by more than the range of fp32's seeds."""
    full, mixed = (
        values.xs("ag_news", level="dataset").astype(float).groupby(KEYS) for values in (fp32, bf16)
    )
    columns = {"fp32": full.mean(), "bf16": mixed.mean(), "spread": full.max() - full.min()}
    table = pd.DataFrame(columns).reindex(COMPARED)
    table["within"] = (table["bf16"] - table["fp32"]).abs() <= table["spread"]
    print(table.round(3).to_string())
    if beyond := (~table["within"]).sum():
        raise SystemExit(f"{beyond} of {len(table)} means are missing or moved too far.")


def _values(**config: str) -> pd.Series:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        finish(folder, start(folder, "evidence", "--cores", "8", scale="cpu", **config))
        return measures(folder)
