"""Measure each case beside its baseline on the CPU, and write results/published/speed.csv.

python -m workflow.speed [DATA_DIR] [--only CASE ...]

With --only, the other cases keep their rows.
"""

import argparse
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd
import torch
from transformers import AutoTokenizer, BertForSequenceClassification

from causalconcept.runtime.hardware import Hardware
from causalconcept.writing.files import write_text
from workflow import RESULTS
from workflow.config.loading import load_config
from workflow.data.corpora import load_corpus
from workflow.data.edit_sources import download
from workflow.data.locations import corpus_files, edit_files
from workflow.speed import cases, explain, rival
from workflow.speed.timing import Comparison

# Enough for sorted batches to have under a tenth of padding, as they do on the whole sets.
TEXTS = {"ag_news": 1024, "imdb": 64}
REMOVAL_TEXTS = 40
CASES = ("fit", "fit_many", "activations", "removal", "concepts", "explain")
TABLE = RESULTS / "published" / "speed.csv"


def comparisons(data_dir: str | None, scratch: Path, only: Collection[str]) -> Iterator[Comparison]:
    if set(only) - {"explain"}:
        yield from _with_bert(data_dir, scratch, only)
    if "explain" in only:
        yield explain.case(_reviews(data_dir))


def _reviews(data_dir: str | None) -> list[str]:
    config = load_config("paper", {"data_dir": data_dir})
    if files := edit_files(config, "cebab"):
        return list(pd.read_parquet(files[0])["description"])
    train, _ = download("cebab", config.evidence.dump()["edits"]["cebab"]["urls"])
    return list(train["description"])


def _with_bert(data_dir: str | None, scratch: Path, only: Collection[str]) -> Iterator[Comparison]:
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
    if fits := [case for case in (cases.fit, cases.fit_many) if case.__name__ in only]:
        train = bert.pooled(texts["ag_news"], scratch)
        yield from (case(bert, train) for case in fits)
    if "activations" in only:
        for name, some in texts.items():
            yield from cases.activations(bert, config.dataset_label(name), some, scratch)
    if "removal" in only:
        yield cases.removal(bert, texts["ag_news"][:REMOVAL_TEXTS])
    if "concepts" in only:
        for part in (network, bert.tokenizer):
            part.save_pretrained(scratch / "bert")
        yield rival.concepts(scratch / "bert", texts["ag_news"], RESULTS / "interpreto")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the benchmark's inner loops.")
    parser.add_argument("data_dir", nargs="?")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    given = parser.parse_args()
    print(f"On {Hardware().name} with {torch.get_num_threads()} threads:")
    earlier = pd.read_csv(TABLE).to_numpy().tolist() if TABLE.is_file() else []
    rows = [row for row in earlier if row[0] not in given.only]
    with tempfile.TemporaryDirectory() as scratch:
        for timed in comparisons(given.data_dir, Path(scratch), given.only):
            products = f" ({timed.in_products:.0%} in matrix products)" if timed.in_products else ""
            print(
                f"{timed.case}: {timed.ours:.1f} s{products}, "
                f"and {timed.theirs:.1f} s with {timed.baseline}",
                flush=True,
            )
            rows.append([timed.case, timed.baseline, round(timed.theirs / timed.ours, 2)])
    rows.sort(key=lambda row: CASES.index(row[0]))
    table = pd.DataFrame(rows, columns=["case", "baseline", "ratio"])
    write_text(TABLE, table.to_csv(index=False, lineterminator="\n"))


if __name__ == "__main__":
    main()
