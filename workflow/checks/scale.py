"""Time and memory with ten times the rows, for `explain` and for the rules that read activations.

python -m workflow.checks.scale [MODEL]
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from toy_data.planted_text import sample_texts
from workflow.checks.runs import CONSOLE, finish, start

ROWS, TIMES = 2000, 10
MOST_TIME, MOST_MEMORY = 11, 1.3
# `explain` fits on a sample of 100,000 tokens, which this many sentences in a row make 2,000 reach.
SENTENCES = 4
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_LAYER = "planted_news-bert-1"
_RUN = f"{_LAYER}-causalconcept-n10-seed0-layer_budget"
RULES = {
    "activations": f"activations-{_LAYER}",
    "fit": f"fit-{_RUN}",
    "evaluate": f"evaluate-{_RUN}",
}
Cost = tuple[float, float]


def watch(process: "subprocess.Popen[bytes]") -> Cost:
    """Its processor seconds, and the peak memory of it or any child, without mapped files."""
    seconds, peak = 0.0, 0
    while process.poll() is None:
        with suppress(psutil.Error):
            for member in (root := psutil.Process(process.pid), *root.children(recursive=True)):
                memory = member.memory_info()
                peak = max(peak, memory.rss - memory.shared)
            seconds = sum(root.cpu_times()[:2])
        time.sleep(0.05)
    return seconds, peak


def rule_costs(folder: Path, rows: int) -> dict[str, Cost]:
    """At a token layer as wide as BERT's, so that holding the activations in memory would show."""
    wide = {"hidden_size": 768, "num_hidden_layers": 2}
    everything = {"fit_rows": None, "judge_rows": None, "test_rows": None}
    config = {
        "scale": "smoke",
        "group_jobs": False,
        "layers": [1],
        "layer_budget": {**everything, "steps": None, "epochs": 1, "warmup_steps": 0},
        "methods": {"causalconcept": {"options": {"hidden_units": 32, "mask_probability": 0.05}}},
        "datasets": {"planted_news": {"rows": {"train": rows, "test": rows // 20}}},
        "models": {
            "bert": {
                "layer": 2,
                "architecture": wide,
                "schedule": {"steps": 60, "learning_rate": 1e-4},
            }
        },
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    options, costs = ["--cores", "1", "--configfile", "config.json"], {}
    finish(folder, "results/smoke/records/train-planted_news-bert.json", *options)
    for rule, job in RULES.items():
        record = f"results/smoke/records/{job}.json"
        _, memory = watch(run := start(folder, record, *options))
        if run.returncode:
            raise SystemExit((folder / CONSOLE).read_text())
        # The job's own time, without Snakemake's start, which would flatter the ratio.
        costs[rule] = json.loads((folder / record).read_text())["processor_seconds"], memory
    return costs


def explain_cost(folder: Path, rows: int, model: str) -> Cost:
    sentences = [sample.text for sample in sample_texts(SENTENCES * rows, "reviews", 0.5, 0)]
    texts = (" ".join(sentences[row::rows]) for row in range(rows))
    (folder / "texts.txt").write_text("\n".join(texts))
    command = [sys.executable, "-m", "causalconcept", "explain", model, str(folder / "texts.txt")]
    # A high layer makes the fit cheap, so that it does not hide the cost of the other rows.
    command += ["--layer", "5", "--out", str(folder / "why")]
    run = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    cost = watch(run)
    if run.returncode:
        raise SystemExit(1)
    return cost


def check(model: str = MODEL) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (
            rule_costs(folder := Path(scratch, str(rows)), rows)
            | {"explain": explain_cost(folder, rows, model)}
            for rows in (ROWS, TIMES * ROWS)
        )
    missed = []
    for name, (seconds, memory) in many.items():
        slower, larger = seconds / few[name][0], memory / few[name][1]
        print(
            f"{name}: {slower:.1f} times as long ({seconds:.0f} s), "
            f"{larger:.2f} times the memory ({memory / 1e6:.0f} MB)"
        )
        missed += [name] * (slower > MOST_TIME or larger > MOST_MEMORY)
    if missed:
        raise SystemExit(f"Beyond {MOST_TIME} times the time or {MOST_MEMORY} the memory: {missed}")


if __name__ == "__main__":
    check(*sys.argv[1:])
