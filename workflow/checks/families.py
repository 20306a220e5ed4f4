"""Run `explain` on real checkpoints, and compare its probabilities with each model's own.

python -m workflow.checks.families [MODEL ...]
"""

import csv
import json
import sys
import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import torch
import transformers

from causalconcept.cli.main import main

TOLERANCE = 1e-4
LABEL_WORDS = ("negative", "positive")
PROMPT = "Review: {text} Sentiment:"
CLOZE = "{text} The review is <mask>."
_SUBJECTS = ("The soup", "Our waiter", "Parking", "The café's new terrace")
_VERDICTS = (
    "was superb.",
    "was awful!",
    "was OK, I suppose",
    "wasn't bad at all.",
    "disappointed us on both of our visits in 2019.",
)
TEXTS = [" ".join(parts) for parts in product(_SUBJECTS, _VERDICTS)]
SECOND_TEXTS = ["The soup was good.", "Nobody liked it."] * (len(TEXTS) // 2)


@dataclass(frozen=True)
class Checkpoint:
    name: str
    pairs: bool = False
    prompt: str | None = None


CHECKPOINTS = [
    Checkpoint("distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
    Checkpoint("cross-encoder/ms-marco-MiniLM-L6-v2", pairs=True),
    Checkpoint("cross-encoder/nli-deberta-v3-xsmall", pairs=True),
    Checkpoint("albert/albert-base-v2"),
    Checkpoint("facebook/bart-large-mnli", pairs=True),
    Checkpoint("google/flan-t5-small", prompt=PROMPT),
    Checkpoint("distilbert/distilgpt2", prompt=PROMPT),
    Checkpoint("HuggingFaceTB/SmolLM2-135M-Instruct", prompt=PROMPT),
    Checkpoint("FacebookAI/roberta-base", prompt=CLOZE),
]


def explained_probabilities(checkpoint: Checkpoint) -> torch.Tensor:
    """What the command writes."""
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "texts.csv"), Path(folder, "out")
        with data.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "second"), *zip(TEXTS, SECOND_TEXTS, strict=True)])
        options = ["--out", str(out), "--text-column", "text", "--n-concepts", "2"]
        if checkpoint.pairs:
            options += ["--pair-column", "second"]
        if checkpoint.prompt:
            options += ["--prompt", checkpoint.prompt, "--label-words", ",".join(LABEL_WORDS)]
        if main(["explain", checkpoint.name, str(data), *options]):
            raise SystemExit(1)
        lines = (out / "explanations.jsonl").read_bytes().splitlines()
    return torch.tensor([list(json.loads(line)["probabilities"].values()) for line in lines])


@torch.no_grad()
def own_probabilities(checkpoint: Checkpoint) -> torch.Tensor:
    """What transformers alone gives, one text at a time."""
    name = checkpoint.name
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    if checkpoint.prompt == CLOZE:
        return _fill_mask_probabilities(name)
    if checkpoint.prompt:
        return _label_word_probabilities(name, tokenizer)
    # ALBERT's checkpoint has no head, and `explain` draws one with this seed.
    torch.manual_seed(0)
    loader = transformers.AutoModelForSequenceClassification
    model = loader.from_pretrained(name, dtype=torch.float32)
    rows = zip(*([TEXTS, SECOND_TEXTS] if checkpoint.pairs else [TEXTS]), strict=True)
    logits = torch.cat([model(**tokenizer(*row, return_tensors="pt")).logits for row in rows])
    if logits.shape[1] == 1:
        return torch.cat([1 - logits.sigmoid(), logits.sigmoid()], 1)
    return logits.softmax(1)


def _fill_mask_probabilities(name: str) -> torch.Tensor:
    fill: Any = transformers.pipeline("fill-mask", name, device="cpu")
    rows = fill([CLOZE.format(text=text) for text in TEXTS], targets=[f" {w}" for w in LABEL_WORDS])
    scores = [{one["token_str"].strip(): one["score"] for one in row} for row in rows]
    return torch.tensor([[row[word] for word in LABEL_WORDS] for row in scores]).log().softmax(1)


def _label_word_probabilities(name: str, tokenizer: Any) -> torch.Tensor:
    config, start = transformers.AutoConfig.from_pretrained(name), {}
    loader: Any = transformers.AutoModelForCausalLM
    if config.is_encoder_decoder:
        loader = transformers.AutoModelForSeq2SeqLM
        start = {"decoder_input_ids": torch.tensor([[config.decoder_start_token_id]])}
    model = loader.from_pretrained(name, dtype=torch.float32)
    words = [tokenizer(f" {word}", add_special_tokens=False).input_ids[0] for word in LABEL_WORDS]
    inputs = [tokenizer(PROMPT.format(text=text), return_tensors="pt") for text in TEXTS]
    return torch.stack([model(**row, **start).logits[0, -1, words] for row in inputs]).softmax(1)


def check(*names: str) -> None:
    if unknown := set(names) - {checkpoint.name for checkpoint in CHECKPOINTS}:
        raise SystemExit(f"{min(unknown)} is not among this check's checkpoints.")
    lines, gaps = [], []
    for checkpoint in CHECKPOINTS:
        if checkpoint.name in names or not names:
            found, own = explained_probabilities(checkpoint), own_probabilities(checkpoint)
            gaps.append(float((found - own).abs().max()))
            spread = float((own.amax(0) - own.amin(0)).max())
            lines.append(f"{checkpoint.name:60} {gaps[-1]:11.1e} {spread:7.2f}")
    print(f"\n{'checkpoint':60} largest gap  spread", *lines, sep="\n")
    if not all(gap <= TOLERANCE for gap in gaps):
        raise SystemExit(f"A gap is over {TOLERANCE}.")


if __name__ == "__main__":
    check(*sys.argv[1:])
