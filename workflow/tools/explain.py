"""Time `causalconcept explain` against one forward pass, or against another checkout."""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from causalconcept.cli.main import main
from causalconcept.reading.sources import ReadOptions, read_dataset
from causalconcept.runtime.hardware import Hardware
from workflow import ROOT
from workflow.tools.harness import seconds

BATCH_SIZE, WARM_UP_TEXTS = 32, 30


def run(model: str, data: str, rows: int, against: Path | None, rounds: int) -> None:
    every: list[Any] = read_dataset(data, ReadOptions()).texts
    texts, hardware = sample_lines(every, min(rows, len(every))), Hardware.detect("fp32")
    if against:
        ours, theirs = _compare_checkouts(model, texts, hardware.device, against, rounds)
    else:
        theirs = forward_seconds(model, texts, hardware.device)
        ours = explain_seconds(model, texts, hardware.device)
    print(
        f"{len(texts)} texts on {hardware.name} with {torch.get_num_threads()} threads: explain "
        f"takes {ours:.1f} s, {ours / theirs:.2f} times the {theirs:.1f} s of "
        f"{against or 'a forward pass'}."
    )


def sample_lines(texts: list[str], count: int) -> list[str]:
    return [" ".join(text.split()) for text in random.Random(0).sample(texts, count)]


@torch.inference_mode()
def forward_seconds(name: str, texts: list[str], device: str) -> float:
    """Time a forward pass in length-sorted batches, after loading, tokenizing and a warm-up."""
    model = AutoModelForSequenceClassification.from_pretrained(name).to(device)
    tokenizer = AutoTokenizer.from_pretrained(name)
    ids = sorted(tokenizer(texts, truncation=True).input_ids, key=len)
    batches = [
        tokenizer.pad({"input_ids": ids[start : start + BATCH_SIZE]}, return_tensors="pt")
        for start in range(0, len(ids), BATCH_SIZE)
    ]
    model(**batches[0].to(device))
    return seconds(lambda: [model(**batch.to(device)).logits.cpu() for batch in batches])


def explain_seconds(name: str, texts: list[str], device: str, *options: str) -> float:
    """Time the command in this process: with loading the model, but without imports."""

    def explain() -> None:
        if status := main([*arguments, *options]):
            raise SystemExit(status)

    with _arguments(name, texts, device) as arguments:
        return seconds(explain)


def _compare_checkouts(
    name: str, texts: list[str], device: str, other: Path, rounds: int
) -> tuple[float, float]:
    """Return the median seconds here and there. The order alternates, so drift affects both."""
    if not (other / "causalconcept/__main__.py").is_file():
        raise SystemExit(f"{other} is not a checkout of causalconcept.")
    ours: list[float] = []
    theirs: list[float] = []
    sides = [(ROOT, ours), (other.resolve(), theirs)]
    for checkout, _ in sides:
        _process_seconds(checkout, name, texts[:WARM_UP_TEXTS], device)
    for number in range(rounds):
        for checkout, times in sides[:: -1 if number % 2 else 1]:
            times.append(_process_seconds(checkout, name, texts, device))
        print(f"Round {number + 1}: {ours[-1]:.1f} s here, {theirs[-1]:.1f} s there.", flush=True)
    return median(ours), median(theirs)


def _process_seconds(checkout: Path, name: str, texts: list[str], device: str) -> float:
    """Time a checkout's command in a subprocess, imports included."""
    env = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1"}
    with _arguments(name, texts, device) as arguments:
        # -P keeps the working directory, which may be the other checkout, off sys.path.
        command = [sys.executable, "-P", "-m", "causalconcept", *arguments]
        return seconds(partial(subprocess.check_output, command, env=env))


@contextmanager
def _arguments(name: str, texts: list[str], device: str) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "texts.txt")
        data.write_text("\n".join(texts), encoding="utf-8")
        yield ["explain", name, str(data), "--out", folder, "--device", device]
