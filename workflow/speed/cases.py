"""The benchmark's three inner loops, each beside the plain way to do it."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import pipeline

from causalconcept.activations import Activations, collect
from causalconcept.batching import sorted_batches
from causalconcept.concepts.causal import CausalConcept
from causalconcept.concepts.contract import Budget
from causalconcept.measures.erasure import erase, erase_each
from causalconcept.models.bert import split_bert
from causalconcept.models.texts import TokenizedTexts
from workflow.speed.plain import plain_fit
from workflow.speed.timing import Comparison, in_turns, seconds

CONCEPTS, LAYER, MAX_LENGTH = 10, 6, 512
BATCH_SIZES = (1, 2, 4, 8, 16, 32)
FIT_STEPS = 400


@dataclass(frozen=True)
class Bert:
    network: Any
    tokenizer: Any

    def inputs(self, texts: list[str]) -> TokenizedTexts:
        return TokenizedTexts(texts, self.tokenizer.backend_tokenizer, MAX_LENGTH)

    def pooled(self, texts: list[str], folder: Path) -> Activations:
        model = split_bert(self.network, self.network.config.num_hidden_layers)
        return collect(model, self.inputs(texts), Path(tempfile.mkdtemp(dir=folder), "pooled"))


def fit(bert: Bert, train: Activations) -> Comparison:
    """With the paper's batch size and decoder."""
    method, budget = CausalConcept(), Budget(FIT_STEPS)
    head = split_bert(bert.network, bert.network.config.num_hidden_layers).head
    values = train.batch(torch.arange(len(train))).values[:, 0]
    plain = (values, train.probabilities, bert.network.classifier, CONCEPTS, method.hidden_units)
    times = in_turns(
        partial(method.fit, train, head, CONCEPTS, budget, 0), partial(plain_fit, *plain, budget), 3
    )
    return Comparison("fit", "plain autograd with a DataLoader and default Adam", *times)


def activations(bert: Bert, name: str, texts: list[str], folder: Path) -> Comparison:
    classify = pipeline("text-classification", bert.network, tokenizer=bert.tokenizer, device="cpu")

    def theirs(some: list[str], size: int) -> None:
        classify(some, batch_size=size, truncation=True, max_length=MAX_LENGTH)

    trial = texts[: len(texts) // 4]
    sizes = [size for size in BATCH_SIZES if size <= len(trial)]
    best = min(sizes, key=lambda size: seconds(partial(theirs, trial, size)))
    times = in_turns(partial(bert.pooled, texts, folder), partial(theirs, texts, best), 1)
    return Comparison(
        "activations", f"the transformers pipeline on {name} at batch size {best}", *times
    )


@torch.no_grad()
def removal(bert: Bert, texts: list[str]) -> Comparison:
    """Both start from the tokens, and must end with the same probabilities."""
    model, inputs, found = split_bert(bert.network, LAYER), bert.inputs(texts), []
    directions = torch.randn(CONCEPTS, bert.network.config.hidden_size)
    batches, mean = sorted_batches(inputs.lengths), torch.zeros(directions.shape[1])
    order = torch.cat(batches)

    def ours() -> None:
        hidden = (model.phi(inputs.batch(rows)) for rows in batches)
        values, lengths = torch.cat([one.values[one.mask] for one in hidden]), inputs.lengths[order]
        # Neither side is timed on the probabilities before erasing.
        unknown = torch.zeros(len(texts), bert.network.config.num_labels)
        data = Activations(values, lengths.cumsum(0) - lengths, lengths, unknown)
        found.append(erase_each(directions, mean, model.head, data).probabilities)

    def erased(direction: Tensor) -> Tensor:
        layer = bert.network.bert.encoder.layer[LAYER - 1]
        with layer.register_forward_hook(lambda _, __, values: erase(values, direction, mean)):
            outputs = [bert.network(*inputs.batch(rows)).logits for rows in batches]
        return torch.cat(outputs).softmax(1)

    times = in_turns(ours, lambda: found.append(torch.stack(list(map(erased, directions)))), 1)
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
    return Comparison("removal", "one whole forward pass for each concept", *times)
