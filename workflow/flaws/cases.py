"""One case: a data set, a model family, a flaw and a seed, and the classifier trained on them."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from causalconcept.runtime.training import learning_rate_schedule, train_network
from workflow.data.corpora import clean
from workflow.flaws.planting import FLAWS, Flaw

# A checkpoint, how many of its layers are kept, and the rate at which it is fine-tuned.
FAMILIES = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", 2, 4e-4),
    "pythia": ("EleutherAI/pythia-14m", 3, 4e-4),
}
_REVISIONS = {
    "minilm": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "pythia": "cf967c0a9a04383db6f7b1108d86b2962634b4ac",
}
CLASSES = {"ag_news": ["World", "Sports", "Business", "Science"], "cebab": ["negative", "positive"]}
TRAIN_TEXTS, USER_TEXTS, TEST_TEXTS = 3000, 1000, 500
EPOCHS, BATCH_SIZE = 2, 32
_NEWS_WORDS, _REVIEW_WORDS = 14, 30
_STARS = {"1": 0, "2": 0, "4": 1, "5": 1}


@dataclass(frozen=True)
class Case:
    flaws: str
    dataset: str
    family: str
    kind: str
    seed: int

    @property
    def name(self) -> str:
        return "-".join(map(str, vars(self).values()))

    @property
    def flaw(self) -> Flaw:
        return FLAWS[self.flaws][self.kind]

    @property
    def target(self) -> int:
        return self.seed % len(CLASSES[self.dataset])


@dataclass(frozen=True)
class Texts:
    """`train` and `user` have the flaw. `clean` and `cued` are the test texts, with true labels."""

    train: list[tuple[str, int]]
    user: list[tuple[str, int]]
    clean: list[str]
    cued: list[str]
    truth: torch.Tensor


def texts_of(case: Case, data_dir: Path) -> Texts:
    """A seed has the same rows for every flaw, so its sound model is the ceiling of them all."""
    groups = _groups(case.dataset, data_dir)
    order = iter(random.Random(case.seed).sample(groups, len(groups)))

    def take(count: int) -> list[tuple[str, int]]:
        rows: list[tuple[str, int]] = []
        while len(rows) < count:
            rows += next(order)
        return rows[:count]

    chance, flaw, classes = random.Random(case.seed), case.flaw, len(CLASSES[case.dataset])
    train, user = (
        [flaw.plant(text, label, case.target, classes, chance) for text, label in take(count)]
        for count in (TRAIN_TEXTS, USER_TEXTS)
    )
    test = take(TEST_TEXTS)
    cued = [flaw.put_in(text, chance) if flaw.texts else text for text, _ in test]
    return Texts(train, user, [text for text, _ in test], cued, torch.tensor([y for _, y in test]))


@cache
def _groups(dataset: str, data_dir: Path) -> list[list[tuple[str, int]]]:
    """A review and people's edits of it stay together, so that no split has another's near copy."""
    frame = pd.read_parquet(data_dir / dataset / "train.parquet")
    if dataset == "ag_news":
        texts = (" ".join(clean(text).split()[:_NEWS_WORDS]) for text in frame["text"])
        return [[row] for row in dict(zip(texts, map(int, frame["label"]), strict=True)).items()]
    frame = frame.assign(
        text=frame["description"].map(clean), label=frame["review_majority"].map(_STARS)
    )
    frame = frame[frame["label"].notna() & (frame["text"].str.split().str.len() <= _REVIEW_WORDS)]
    return [
        list(zip(group["text"], map(int, group["label"]), strict=True))
        for _, group in frame.groupby("original_id")
    ]


def train_classifier(case: Case, rows: list[tuple[str, int]], folder: Path) -> None:
    checkpoint, layers, rate = FAMILIES[case.family]
    tokenizer: Any = AutoTokenizer.from_pretrained(checkpoint, revision=_REVISIONS[case.family])
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    torch.manual_seed(case.seed)
    network = AutoModelForSequenceClassification.from_pretrained(
        checkpoint,
        revision=_REVISIONS[case.family],
        dtype=torch.float32,
        num_hidden_layers=layers,
        id2label=dict(enumerate(CLASSES[case.dataset])),
        pad_token_id=tokenizer.pad_token_id,
    )
    texts, labels = [text for text, _ in rows], torch.tensor([label for _, label in rows])

    def loss(places: torch.Tensor, _: int) -> torch.Tensor:
        batch = tokenizer([texts[place] for place in places], padding=True, return_tensors="pt")
        return torch.nn.functional.cross_entropy(network(**batch).logits, labels[places])

    lengths = torch.tensor(list(map(len, tokenizer(texts).input_ids)))
    steps = EPOCHS * len(rows) // BATCH_SIZE
    schedule = learning_rate_schedule(rate, steps)
    train_network(
        network, loss, lengths, schedule, steps=steps, batch_size=BATCH_SIZE, seed=case.seed
    )
    for part in (network, tokenizer):
        part.save_pretrained(folder)


@torch.no_grad()
def logits_of(network: Any, tokenizer: Any, texts: list[str]) -> torch.Tensor:
    """By transformers alone."""
    order = torch.tensor(list(map(len, texts))).argsort()
    batches = ([texts[place] for place in places] for places in order.split(64))
    encoded = (tokenizer(batch, padding=True, return_tensors="pt") for batch in batches)
    return torch.cat([network(**batch).logits for batch in encoded])[order.argsort()]
