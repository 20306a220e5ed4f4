"""How long `causalconcept explain` takes, in forward passes of the model over the same texts.

python -m workflow.speed.explain MODEL DATA [ROWS]
"""

import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from causalconcept.cli.main import main
from causalconcept.reading.sources import Choice, read_dataset
from causalconcept.runtime.hardware import Hardware

BATCH_SIZE = 32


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


def explain_seconds(name: str, texts: list[str], device: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "texts.txt")
        data.write_text("\n".join(texts), encoding="utf-8")
        started = time.perf_counter()
        if main(["explain", name, str(data), "--out", folder, "--device", device]):
            raise SystemExit(1)
        return time.perf_counter() - started


def compare(name: str, source: str, rows: str = "2000") -> None:
    every: list[Any] = read_dataset(source, Choice()).texts
    texts = [" ".join(text.split()) for text in random.Random(0).sample(every, int(rows))]
    hardware = Hardware.detect("fp32")
    forward = forward_seconds(name, texts, hardware.device)
    explain = explain_seconds(name, texts, hardware.device)
    print(
        f"{len(texts)} texts on {hardware.name} with {torch.get_num_threads()} threads: a forward "
        f"pass takes {forward:.1f} s and explain {explain:.1f} s, {explain / forward:.2f} times."
    )


if __name__ == "__main__":
    compare(*sys.argv[1:])
