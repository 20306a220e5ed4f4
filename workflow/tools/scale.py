"""Measure CPU time and peak memory with ten times the rows, for `explain` and three rules."""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from toy_data.planted_text import sample_texts
from workflow.tools.harness import finish, start

ROWS = 2000
MAX_RATIOS = pd.Series({"seconds": 11, "mb": 1.3})
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# With this many in each text, even the smaller run fills explain's sample of 100,000 tokens.
SENTENCES = 4
# A token layer as wide as BERT's, so that holding the activations in memory would show.
CONFIG = {
    "group_jobs": False,
    "layers": [1],
    "layer_budget": dict.fromkeys(("fit_rows", "judge_rows", "test_rows", "steps"))
    | {"epochs": 1, "warmup_steps": 0},
    "methods": {"causalconcept": {"options": {"hidden_units": 32, "mask_probability": 0.05}}},
    "models": {
        "bert": {
            "layer": 2,
            "architecture": {"hidden_size": 768, "num_hidden_layers": 2},
            "schedule": {"steps": 60, "learning_rate": 1e-4},
        }
    },
}
Cost = dict[str, float]


def run() -> None:
    small, large = _costs(ROWS), _costs(10 * ROWS)
    ratios = large / small
    print(large.join(ratios, rsuffix="_ratio").round(2).to_string())
    if beyond := list(ratios.index[(ratios > MAX_RATIOS).any(axis=1)]):
        raise SystemExit(f"These grew beyond {MAX_RATIOS.to_dict()}: {', '.join(beyond)}.")


def _costs(rows: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        return pd.DataFrame(_rule_costs(folder, rows) | {"explain": _explain_cost(folder, rows)}).T


def _rule_costs(folder: Path, rows: int) -> dict[str, Cost]:
    """Build the records of the target `layers` one at a time."""
    data = {"datasets": {"planted_news": {"rows": {"train": rows, "test": rows // 20}}}}
    (folder / "config.json").write_text(json.dumps(CONFIG | data))
    options, costs = ["--cores", "1", "--configfile", "config.json"], {}
    outputs = finish(folder, start(folder, "layers", "--summary", *options))
    for rule in ("train", "activations", "fit", "evaluate"):
        (record,) = set(re.findall(rf"results/smoke/records/{rule}\b\S*\.json", outputs))
        cost = _watch(process := start(folder, record, *options))
        finish(folder, process)
        # The job's own time, as Snakemake's start-up would lower the ratio.
        seconds = json.loads((folder / record).read_bytes())["processor_seconds"]
        costs[rule] = cost | {"seconds": seconds}
    del costs["train"]
    return costs


def _explain_cost(folder: Path, rows: int) -> Cost:
    sentences = [sample.text for sample in sample_texts(SENTENCES * rows, "reviews", 0.5, 0)]
    texts = folder / "texts.txt"
    texts.write_text("\n".join(" ".join(sentences[row::rows]) for row in range(rows)))
    command = [sys.executable, "-m", "causalconcept", "explain", MODEL, str(texts)]
    command += ["--out", str(folder / "why")]
    cost = _watch(process := subprocess.Popen(command, stdout=subprocess.DEVNULL))
    if process.returncode:
        raise SystemExit(process.returncode)
    return cost


def _watch(process: subprocess.Popen[bytes]) -> Cost:
    """Return its CPU time, and the peak memory of it or any child, without mapped files."""
    seconds, peak = 0.0, 0
    while process.poll() is None:
        with suppress(psutil.Error):
            for member in (root := psutil.Process(process.pid), *root.children(recursive=True)):
                memory = member.memory_info()
                peak = max(peak, memory.rss - memory.shared)
            seconds = sum(root.cpu_times()[:2])
        time.sleep(0.05)
    return {"seconds": seconds, "mb": peak / 1e6}
