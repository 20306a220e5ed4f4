"""Run `explain` on real checkpoints, and compare its probabilities with those of transformers."""

import json
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import transformers
from torch import Tensor

from causalconcept.cli.main import main

TOLERANCE = 1e-4
LABEL_WORDS = ("negative", "positive")
PROMPT, CLOZE = "Review: {text} Sentiment:", "{text} The review is <mask>."
_SUBJECTS = ("The soup", "Our waiter", "Parking", "The café's new terrace")
_VERDICTS = (
    "was superb.",
    "was awful!",
    "was OK, I suppose",
    "wasn't bad at all.",
    "disappointed us on both of our visits in 2019.",
)
TEXTS = [" ".join(parts) for parts in product(_SUBJECTS, _VERDICTS)]
PAIRS = list(zip(TEXTS, ["The soup was good.", "Nobody liked it."] * 10, strict=True))
# Each checkpoint's input: texts, pairs or a prompt.
CHECKPOINTS = {
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": "texts",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "pairs",
    "cross-encoder/nli-deberta-v3-xsmall": "pairs",
    "albert/albert-base-v2": "texts",
    "facebook/bart-large-mnli": "pairs",
    "google/flan-t5-small": PROMPT,
    "distilbert/distilgpt2": PROMPT,
    "HuggingFaceTB/SmolLM2-135M-Instruct": PROMPT,
    "FacebookAI/roberta-base": CLOZE,
}


def run(models: list[str]) -> None:
    if unknown := set(models) - CHECKPOINTS.keys():
        raise SystemExit(f"{min(unknown)} is not one of {', '.join(CHECKPOINTS)}.")
    table = pd.DataFrame(columns=["gap", "spread"], dtype=float)
    for name in models or CHECKPOINTS:
        kind = CHECKPOINTS[name]
        expected = {PROMPT: _next_token, CLOZE: _fill_mask}.get(kind, _classified)(name, kind)
        # A small gap proves little if the probabilities hardly differ between texts.
        spread = (expected.amax(0) - expected.amin(0)).max()
        table.loc[name] = [(_explained(name, kind) - expected).abs().max().item(), spread.item()]
    print(table.to_string(float_format="{:.2g}".format))
    if not (table["gap"] <= TOLERANCE).all():
        raise SystemExit(f"A gap is over {TOLERANCE}.")


def _explained(name: str, kind: str) -> Tensor:
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "texts.csv"), Path(folder, "out")
        pd.DataFrame(PAIRS, columns=["text", "second"]).to_csv(data, index=False)
        options = ["--out", str(out), "--text-column", "text", "--n-concepts", "2"]
        if kind == "pairs":
            options += ["--pair-column", "second"]
        elif kind != "texts":
            options += ["--prompt", kind, "--label-words", ",".join(LABEL_WORDS)]
        if status := main(["explain", name, str(data), *options]):
            raise SystemExit(status)
        lines = (out / "explanations.jsonl").read_bytes().splitlines()
    return torch.tensor([list(json.loads(line)["probabilities"].values()) for line in lines])


@torch.no_grad()
def _classified(name: str, kind: str) -> Tensor:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    # ALBERT's checkpoint has no head, and `explain` initialises one with this seed.
    torch.manual_seed(0)
    loader = transformers.AutoModelForSequenceClassification
    model = loader.from_pretrained(name, dtype=torch.float32)
    rows = PAIRS if kind == "pairs" else [(text,) for text in TEXTS]
    logits = torch.cat([model(**tokenizer(*row, return_tensors="pt")).logits for row in rows])
    if logits.shape[1] == 1:
        return torch.cat([1 - logits.sigmoid(), logits.sigmoid()], 1)
    return logits.softmax(1)


@torch.no_grad()
def _next_token(name: str, prompt: str) -> Tensor:
    """Return the softmax over the label words' logits as the next token."""
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    config, start = transformers.AutoConfig.from_pretrained(name), {}
    loader: Any = transformers.AutoModelForCausalLM
    if config.is_encoder_decoder:
        loader = transformers.AutoModelForSeq2SeqLM
        start = {"decoder_input_ids": torch.tensor([[config.decoder_start_token_id]])}
    model = loader.from_pretrained(name, dtype=torch.float32)
    words = [tokenizer(f" {word}", add_special_tokens=False).input_ids[0] for word in LABEL_WORDS]
    rows = [tokenizer(prompt.format(text=text), return_tensors="pt") for text in TEXTS]
    return torch.stack([model(**row, **start).logits[0, -1, words] for row in rows]).softmax(1)


def _fill_mask(name: str, prompt: str) -> Tensor:
    """Return the fill-mask pipeline's probabilities of the label words, renormalised."""
    fill: Any = transformers.pipeline("fill-mask", name, device="cpu")
    targets = [f" {word}" for word in LABEL_WORDS]
    rows = fill([prompt.format(text=text) for text in TEXTS], targets=targets)
    scores = [{one["token_str"].strip(): one["score"] for one in row} for row in rows]
    return torch.tensor([[row[word] for word in LABEL_WORDS] for row in scores]).log().softmax(1)
