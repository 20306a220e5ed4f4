"""How long `causalconcept explain` takes, in forward passes of the model over the same texts.

python -m workflow.speed.explain MODEL DATA [ROWS] [--against CHECKOUT [--rounds N]]

With --against, it times the same command in this checkout and in that one instead.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from causalconcept.cli.main import main
from causalconcept.reading.sources import Choice, read_dataset
from causalconcept.runtime.hardware import Hardware
from workflow import ROOT
from workflow.speed.timing import Comparison

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS, BATCH_SIZE, ROUNDS = 2000, 32, 3
# An untimed run of this many comes first, to fill the caches.
WARM_UP_TEXTS = 30


@torch.inference_mode()
def forward_seconds(name: str, texts: list[str], device: str) -> float:
    """Without loading or tokenizing, which count against `explain`."""
    model = AutoModelForSequenceClassification.from_pretrained(name).to(device)
    tokenizer = AutoTokenizer.from_pretrained(name)
    ids = sorted(tokenizer(texts, truncation=True).input_ids, key=len)
    batches = [
        tokenizer.pad({"input_ids": ids[start : start + BATCH_SIZE]}, return_tensors="pt")
        for start in range(0, len(ids), BATCH_SIZE)
    ]
    model(**batches[0].to(device))
    started = time.perf_counter()
    for batch in batches:
        model(**batch.to(device)).logits.cpu()
    return time.perf_counter() - started


def explain_seconds(name: str, texts: list[str], device: str, *options: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "texts.txt")
        data.write_text("\n".join(texts), encoding="utf-8")
        started = time.perf_counter()
        if main(["explain", name, str(data), "--out", folder, "--device", device, *options]):
            raise SystemExit(1)
        return time.perf_counter() - started


def sample_lines(texts: list[str], count: int) -> list[str]:
    return [" ".join(text.split()) for text in random.Random(0).sample(texts, count)]


def case(reviews: list[str]) -> Comparison:
    """For speed.csv: the medians of three rounds, with Reliance."""
    given = (MODEL, sample_lines(reviews, TEXTS), "cpu")
    times = [
        (explain_seconds(*given, "--method", "reliance"), forward_seconds(*given))
        for _ in range(ROUNDS)
    ]
    baseline = f"one forward pass of DistilBERT over {TEXTS} CEBaB reviews"
    return Comparison("explain", baseline, *map(median, zip(*times, strict=True)))


def command_seconds(checkout: Path, name: str, texts: list[str], device: str) -> float:
    """The whole command of that checkout in a process of its own, imports included."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "texts.txt")
        data.write_text("\n".join(texts), encoding="utf-8")
        command = [sys.executable, "-m", "causalconcept", "explain", name, str(data)]
        command += ["--out", folder, "--device", device]
        variables = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1"}
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"explain failed in {checkout}:\n{done.stderr}")
        return time.perf_counter() - started


def compare_checkouts(name: str, texts: list[str], other: Path, rounds: int, device: str) -> str:
    """Take turns, and swap who goes first, so that a drift in the machine's speed hits both."""
    if not (other / "causalconcept/__main__.py").is_file():
        raise SystemExit(f"{other} is no checkout of causalconcept.")
    name = str(Path(name).resolve()) if Path(name).is_dir() else name
    ours: list[float] = []
    theirs: list[float] = []
    sides = [(ROOT, ours), (other.resolve(), theirs)]
    for checkout, _ in sides:
        command_seconds(checkout, name, texts[:WARM_UP_TEXTS], device)
    for number in range(rounds):
        for checkout, times in sides[:: -1 if number % 2 else 1]:
            times.append(command_seconds(checkout, name, texts, device))
        print(f"round {number + 1}: {ours[-1]:.1f} s here, {theirs[-1]:.1f} s there", flush=True)
    return (
        f"explain takes {median(ours):.1f} s here and {median(theirs):.1f} s in {other}, "
        f"{median(ours) / median(theirs):.2f} times, as medians of {rounds} rounds."
    )


def compare_with_forward(name: str, texts: list[str], device: str) -> str:
    forward, explain = forward_seconds(name, texts, device), explain_seconds(name, texts, device)
    return (
        f"a forward pass takes {forward:.1f} s and explain {explain:.1f} s, "
        f"{explain / forward:.2f} times."
    )


def compare() -> None:
    parser = argparse.ArgumentParser(description="Time causalconcept explain.")
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("rows", nargs="?", type=int, default=TEXTS)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    given = parser.parse_args()
    every: list[Any] = read_dataset(given.data, Choice()).texts
    texts = sample_lines(every, given.rows)
    hardware = Hardware.detect("fp32")
    if given.against:
        found = compare_checkouts(given.model, texts, given.against, given.rounds, hardware.device)
    else:
        found = compare_with_forward(given.model, texts, hardware.device)
    print(f"{len(texts)} texts on {hardware.name} with {torch.get_num_threads()} threads: {found}")


if __name__ == "__main__":
    compare()
