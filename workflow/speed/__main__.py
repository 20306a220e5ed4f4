"""Measure each case beside its baseline on the CPU, and write results/published/speed.csv.

python -m workflow.speed [DATA_DIR]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch
from transformers import AutoTokenizer, BertForSequenceClassification

from causalconcept.runtime.hardware import Hardware
from causalconcept.writing.files import write_text
from workflow import RESULTS
from workflow.config.loading import load_config
from workflow.data.corpora import load_corpus
from workflow.data.locations import corpus_files
from workflow.speed import cases, rival
from workflow.speed.timing import Comparison

# Enough for sorted batches to have under a tenth of padding, as they do on the whole sets.
TEXTS = {"ag_news": 1024, "imdb": 64}
REMOVAL_TEXTS = 40


def comparisons(data_dir: str | None, scratch: Path) -> Iterator[Comparison]:
    """With the pretrained BERT and a random head, as speed does not depend on the weights."""
    config, texts = load_config("paper", {"data_dir": data_dir}), {}
    for name, count in TEXTS.items():
        splits, _ = load_corpus(config.datasets[name].model_dump(), corpus_files(config, name))
        texts[name] = list(splits["test"]["text"][:count])
    name, revision = (getattr(config.models["bert"], key) for key in ("checkpoint", "revision"))
    torch.manual_seed(0)
    network = BertForSequenceClassification.from_pretrained(name, revision=revision, num_labels=4)
    bert = cases.Bert(
        network.requires_grad_(False), AutoTokenizer.from_pretrained(name, revision=revision)
    )
    yield cases.fit(bert, bert.pooled(texts["ag_news"], scratch))
    for name, some in texts.items():
        yield from cases.activations(bert, config.dataset_label(name), some, scratch)
    yield cases.removal(bert, texts["ag_news"][:REMOVAL_TEXTS])
    for part in (network, bert.tokenizer):
        part.save_pretrained(scratch / "bert")
    yield rival.concepts(scratch / "bert", texts["ag_news"], RESULTS / "interpreto")


def main(data_dir: str | None = None) -> None:
    print(f"On {Hardware().name} with {torch.get_num_threads()} threads:")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for timed in comparisons(data_dir, Path(scratch)):
            print(
                f"{timed.case}: {timed.ours:.1f} s ({timed.in_products:.0%} in matrix products), "
                f"and {timed.theirs:.1f} s with {timed.baseline}",
                flush=True,
            )
            rows.append((timed.case, timed.baseline, round(timed.theirs / timed.ours, 2)))
    table = pd.DataFrame(rows, columns=["case", "baseline", "ratio"])
    write_text(RESULTS / "published" / "speed.csv", table.to_csv(index=False, lineterminator="\n"))


if __name__ == "__main__":
    main(*sys.argv[1:])
