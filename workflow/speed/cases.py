"""The benchmark's three inner loops, each beside the plain way to do it."""

import tempfile
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import pipeline

from causalconcept.activations import Activations, collect
from causalconcept.concepts import staged
from causalconcept.concepts.causal import CausalConcept
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.measures.erasure import erase, erase_each
from causalconcept.models.split import Hidden, SplitModel
from causalconcept.models.splitting import split_classifier
from causalconcept.runtime.batching import sorted_batches
from causalconcept.runtime.hardware import Hardware, cpu_has_bf16
from causalconcept.text.tokens import TextEncoder, TokenizedTexts
from workflow.speed.plain import plain_fit
from workflow.speed.timing import Comparison, compare, seconds

CONCEPTS, LAYER, MAX_LENGTH = 10, 6, 512
BATCH_SIZES = (1, 2, 4, 8, 16, 32)
FIT_STEPS, ROUNDS = 400, 3
MANY_STEPS, SEEDS, CAUSAL_WEIGHTS = 200, 5, (0.5, 1, 3, 7.2)


@dataclass(frozen=True)
class Bert:
    network: Any
    tokenizer: Any

    @cached_property
    def encoder(self) -> TextEncoder:
        return TextEncoder(self.tokenizer.backend_tokenizer, MAX_LENGTH, as_corpus=True)

    def split(self, layer: int | str) -> SplitModel:
        return split_classifier(self.network, layer, self.encoder.probe())

    def inputs(self, texts: list[str]) -> TokenizedTexts:
        return TokenizedTexts(texts, self.encoder)

    def pooled(self, texts: list[str], folder: Path, precision: str = "fp32") -> Activations:
        model = self.split("last")
        model.on(Hardware("cpu", precision))
        return collect(model, self.inputs(texts), Path(tempfile.mkdtemp(dir=folder), "pooled"))


def fit(bert: Bert, train: Activations) -> Comparison:
    """With the paper's batch size and decoder."""
    budget, head = Budget(FIT_STEPS, engine="stacked"), bert.split("last").head
    ours = partial(CausalConcept().fit, train, head, CONCEPTS, budget, 0)
    baseline = "plain autograd with a DataLoader and default Adam"
    return compare("fit", baseline, ours, partial(_plain, bert, train, budget, 1), ROUNDS)


def fit_many(bert: Bert, train: Activations) -> Comparison:
    """Every seed with every λ_c. None is 0, which would spare both sides the removals."""
    budget, head = Budget(MANY_STEPS, engine="stacked"), bert.split("last").head
    fits = [(CausalConcept(causality=w), seed) for seed in range(SEEDS) for w in CAUSAL_WEIGHTS]
    return compare(
        "fit_many",
        f"{len(fits)} fits by plain autograd",
        partial(staged.fit_many, fits, train, head, CONCEPTS, budget),
        lambda: [_plain(bert, train, budget, method.causality) for method, _ in fits],
        ROUNDS,
    )


def _plain(bert: Bert, train: Activations, budget: Budget, causality: float) -> Any:
    values, head = train.batch(torch.arange(len(train))).values[:, 0], bert.network.classifier
    return plain_fit(values, train.probabilities, head, CONCEPTS, HIDDEN_UNITS, budget, causality)


def activations(bert: Bert, name: str, texts: list[str], folder: Path) -> Iterator[Comparison]:
    """Both sides have the same precision: fp32, and then bf16 if the processor has it."""
    for precision in ["fp32", "bf16"] if cpu_has_bf16() else ["fp32"]:
        network = deepcopy(bert.network).bfloat16() if precision == "bf16" else bert.network
        size, theirs = _best_pipeline(network, bert.tokenizer, texts)
        baseline = f"the transformers pipeline on {name} in {precision} at batch size {size}"
        ours = partial(bert.pooled, texts, folder, precision)
        yield compare("activations", baseline, ours, theirs, 1)


def packed(batches: list[Hidden], classes: int) -> Activations:
    """Activations without the model's probabilities, on which neither side is timed."""
    values = torch.cat([values[mask] for values, mask in batches])
    lengths = torch.cat([mask.sum(1) for _, mask in batches])
    unknown = torch.zeros(len(lengths), classes)
    return Activations(values, lengths.cumsum(0) - lengths, lengths, unknown)


def trial_texts(texts: list[str]) -> list[str]:
    """Those on which a baseline's best batch size is found."""
    return texts[: min(len(texts) // 4, 3 * max(BATCH_SIZES))]


def _best_pipeline(
    network: Any, tokenizer: Any, texts: list[str]
) -> tuple[int, Callable[[], None]]:
    classify = pipeline("text-classification", network, tokenizer=tokenizer, device="cpu")

    def theirs(some: list[str], size: int) -> None:
        classify(some, batch_size=size, truncation=True, max_length=MAX_LENGTH)

    trial = trial_texts(texts)
    sizes = [size for size in BATCH_SIZES if size <= len(trial)]
    best = min(sizes, key=lambda size: seconds(partial(theirs, trial, size)))
    return best, partial(theirs, texts, best)


@torch.no_grad()
def removal(bert: Bert, texts: list[str]) -> Comparison:
    """Both start from the tokens, and must end with the same probabilities."""
    model, inputs, found = bert.split(LAYER), bert.inputs(texts), []
    directions = torch.randn(CONCEPTS, bert.network.config.hidden_size)
    batches, mean = sorted_batches(inputs.lengths), torch.zeros(directions.shape[1])
    classes = bert.network.config.num_labels

    def ours() -> None:
        data = packed([model.phi(inputs.batch(rows)) for rows in batches], classes)
        found.append(erase_each(directions, mean, model.head, data).probabilities)

    def erased(direction: Tensor) -> Tensor:
        layer = bert.network.bert.encoder.layer[LAYER - 1]
        with layer.register_forward_hook(lambda _, __, values: erase(values, direction, mean)):
            outputs = [bert.network(*inputs.batch(rows)[:2]).logits for rows in batches]
        return torch.cat(outputs).softmax(1)

    def theirs() -> None:
        found.append(torch.stack(list(map(erased, directions))))

    result = compare("removal", "one whole forward pass for each concept", ours, theirs, 1)
    torch.testing.assert_close(*found[:2], atol=1e-4, rtol=1e-4)
    return result
