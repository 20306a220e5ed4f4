"""The cases of speed.csv. Each is a function that yields its rows."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor
from torch.profiler import ProfilerActivity, profile
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from baselines.pca import Pca
from causalconcept import Explainer
from causalconcept.activations import Activations, collect
from causalconcept.attribution.keywords import find_keywords
from causalconcept.attribution.scoring import score_batch
from causalconcept.concepts import staged
from causalconcept.concepts.ablation import erase
from causalconcept.concepts.causal import CausalConcept
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.mlp import HIDDEN_UNITS
from causalconcept.concepts.thresholds import presence_thresholds
from causalconcept.measures.erasure import erase_each
from causalconcept.models.setup import Setup
from causalconcept.models.split import Hidden, SplitModel
from causalconcept.models.splitting import split_classifier
from causalconcept.models.wrapped import WrappedModel, wrap_model
from causalconcept.runtime.batching import sorted_batches
from causalconcept.runtime.hardware import Hardware, cpu_has_bf16
from causalconcept.runtime.matmuls import fast_matmuls
from causalconcept.text.tokens import TextEncoder, TokenizedTexts, batch_of, lengths_of
from workflow import RESULTS
from workflow.config.schema import Config
from workflow.data.cebab import download
from workflow.data.corpora import load_corpus
from workflow.data.locations import cebab_file, corpus_files
from workflow.tools.explain import explain_seconds, forward_seconds, sample_lines
from workflow.tools.harness import ROUNDS, Work, median_seconds, seconds
from workflow.tools.reference import plain_fit

CONCEPTS, LAYER, MAX_LENGTH = 10, 6, 512
# Enough for length-sorted batches to be under a tenth padding, as on the whole data sets.
TEXTS = {"ag_news": 1024, "imdb": 64}
REMOVAL_TEXTS, EXPLAIN_TEXTS = 40, (2000, 400)
FIT_STEPS, FIT_MANY_STEPS = 400, 200
BATCH_SIZES = (1, 2, 4, 8, 16, 32)
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
INTERPRETO = "interpreto==0.5.2"
# Its own requirements add CUDA 11 to whatever torch needs, so these are installed instead.
_REQUIRES = ("nltk", "nnsight>=0.7,<0.8", "jaxtyping<=0.2.36", "beartype", "matplotlib", "einops")
_MATMULS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::baddbmm_")


class Timing(NamedTuple):
    baseline: str
    ours: float  # seconds
    theirs: float
    in_matmuls: float | None = None  # as a share of our time


@dataclass
class Workload:
    """The texts and the BERT that the cases share, each loaded on first use."""

    config: Config
    scratch: Path

    @cached_property
    def bert(self) -> Any:
        """With a random head, as speed does not depend on the weights."""
        torch.manual_seed(0)
        return self._load(AutoModelForSequenceClassification, num_labels=4).requires_grad_(False)

    @cached_property
    def tokenizer(self) -> Any:
        return self._load(AutoTokenizer)

    @cached_property
    def encoder(self) -> TextEncoder:
        return TextEncoder(self.tokenizer.backend_tokenizer, MAX_LENGTH, as_corpus=True)

    @cached_property
    def train(self) -> Activations:
        return self.pooled(self.texts["ag_news"], "fp32")

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        texts = {}
        for name, count in TEXTS.items():
            files = corpus_files(self.config, name)
            splits, _ = load_corpus(self.config.datasets[name].model_dump(), files)
            texts[name] = list(splits["test"]["text"][:count])
        return texts

    def split(self, layer: int | str) -> SplitModel:
        return split_classifier(self.bert, layer, self.encoder.dummy_batch())

    def pooled(self, texts: list[str], precision: str) -> Activations:
        model, folder = self.split("last"), tempfile.mkdtemp(dir=self.scratch)
        model.on(Hardware("cpu", precision))
        return collect(model, TokenizedTexts(texts, self.encoder), Path(folder, "pooled"))

    def _load(self, loader: Any, **options: int) -> Any:
        entry = self.config.models["bert"]
        return loader.from_pretrained(entry.checkpoint, revision=entry.revision, **options)


def fit(load: Workload) -> Iterator[Timing]:
    """One fit of CausalConcept, with the paper's batch size and decoder."""
    budget, head = Budget(FIT_STEPS, engine="stacked"), load.split("last").head
    ours = partial(CausalConcept().fit, load.train, head, CONCEPTS, budget, 0)
    baseline = "plain autograd with a DataLoader and default Adam"
    yield from _with_each_library(baseline, ours, partial(_plain_fits, load, budget, [1]))


def fit_many(load: Workload) -> Iterator[Timing]:
    """Five seeds at four values of λ_c, all above 0 so that neither side skips the removals."""
    budget, head = Budget(FIT_MANY_STEPS, engine="stacked"), load.split("last").head
    fits = [(CausalConcept(causality=w), seed) for seed in range(5) for w in (0.5, 1, 3, 7.2)]
    ours = partial(staged.fit_many, fits, load.train, head, CONCEPTS, budget)
    theirs = partial(_plain_fits, load, budget, [method.causality for method, _ in fits])
    yield from _with_each_library(f"{len(fits)} fits by plain autograd", ours, theirs)


def activations(load: Workload) -> Iterator[Timing]:
    """Pooled activations, with both sides in fp32 and then, if the CPU has it, in bf16."""
    for name, texts in load.texts.items():
        label = load.config.dataset_label(name)
        for precision in ["fp32", "bf16"] if cpu_has_bf16() else ["fp32"]:
            bert = deepcopy(load.bert).bfloat16() if precision == "bf16" else load.bert
            classify = pipeline("text-classification", bert, tokenizer=load.tokenizer, device="cpu")
            theirs, trial = partial(classify, truncation=True, max_length=MAX_LENGTH), _trial(texts)
            sizes = [size for size in BATCH_SIZES if size <= len(trial)]
            _, best = min((seconds(partial(theirs, trial, batch_size=n)), n) for n in sizes)
            yield _compare(
                f"the transformers pipeline on {label} in {precision} at batch size {best}",
                partial(load.pooled, texts, precision),
                partial(theirs, texts, batch_size=best),
            )


@torch.no_grad()
def removal(load: Workload) -> Iterator[Timing]:
    """From tokens to the probabilities without each concept, on which both sides must agree."""
    model, config, outputs = load.split(LAYER), load.bert.config, []
    inputs = TokenizedTexts(load.texts["ag_news"][:REMOVAL_TEXTS], load.encoder)
    directions, mean = torch.randn(CONCEPTS, config.hidden_size), torch.zeros(config.hidden_size)
    batches = sorted_batches(inputs.lengths)

    def ours() -> None:
        data = _pack([model.phi(inputs.batch(rows)) for rows in batches], config.num_labels)
        outputs.append(erase_each(directions, mean, model.head, data).probabilities)

    def erased(direction: Tensor) -> Tensor:
        layer = load.bert.bert.encoder.layer[LAYER - 1]
        with layer.register_forward_hook(lambda _, __, values: erase(values, direction, mean)):
            logits = [load.bert(*inputs.batch(rows)[:2]).logits for rows in batches]
        return torch.cat(logits).softmax(1)

    def theirs() -> None:
        outputs.append(torch.stack(list(map(erased, directions))))

    timing = _compare("one whole forward pass for each concept", ours, theirs)
    torch.testing.assert_close(*outputs[:2], atol=1e-4, rtol=1e-4)
    yield timing


def concepts(load: Workload) -> Iterator[Timing]:
    """From texts to PCA concepts with keywords. Neither side is timed on imports or loading."""
    folder, texts = load.scratch / "bert", load.texts["ag_news"]
    load.bert.save_pretrained(folder)
    load.tokenizer.save_pretrained(folder)
    work = partial(_keywords, wrap_model(folder, None, Setup(layer=LAYER), "cpu", False), texts)
    # Profiling first warms our side up, as the search for a batch size does theirs.
    in_matmuls, ours = _matmul_share(work), seconds(work)
    task = {"model": str(folder), "layer": LAYER, "concepts": CONCEPTS, "texts": texts}
    task |= {"trial": _trial(texts), "batch_sizes": BATCH_SIZES, "threads": torch.get_num_threads()}
    command = [_interpreto_python(), "-I", str(Path(__file__).with_name("interpreto_side.py"))]
    output = subprocess.check_output(command, input=json.dumps(task), text=True)
    size, theirs = json.loads(output.splitlines()[-1])
    yield Timing(f"{INTERPRETO.replace('==', ' ')} at batch size {size}", ours, theirs, in_matmuls)


def explain(load: Workload) -> Iterator[Timing]:
    """The whole command, against a forward pass without loading or tokenizing."""
    for count in EXPLAIN_TEXTS:
        texts = _reviews(load, count)
        yield _in_passes(texts, partial(explain_seconds, DISTILBERT, texts, "cpu"))


def checks(load: Workload) -> Iterator[Timing]:
    """The part of `explain` that its checks take."""
    texts = _reviews(load, max(EXPLAIN_TEXTS))
    found = Explainer.fit(DISTILBERT, texts, device="cpu").explanations
    yield _in_passes(texts, lambda: seconds(partial(getattr, copy(found), "checks")))


def _reviews(load: Workload, count: int) -> list[str]:
    if load.config.data_dir:
        train = pd.read_parquet(cebab_file(load.config))
    else:
        train = download([load.config.cebab.url])
    return sample_lines(list(train["description"]), count)


def _in_passes(texts: list[str], timed: Callable[[], float]) -> Timing:
    rounds = [(timed(), forward_seconds(DISTILBERT, texts, "cpu")) for _ in range(ROUNDS)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    return Timing(f"one forward pass of DistilBERT over {len(texts)} CEBaB reviews", ours, theirs)


def _compare(baseline: str, ours: Work, theirs: Work, rounds: int = 1) -> Timing:
    our_seconds, their_seconds = median_seconds(ours, theirs, rounds=rounds)
    return Timing(baseline, our_seconds, their_seconds, _matmul_share(ours))


def _matmul_share(work: Work) -> float:
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        total = seconds(work)
    events = (event for event in profiler.key_averages() if event.key in _MATMULS)
    return sum(event.cpu_time_total for event in events) / 1e6 / total


def _with_each_library(baseline: str, ours: Work, theirs: Work) -> Iterator[Timing]:
    """On AMD, part of our lead is the choice of oneDNN, so the baseline is also timed with that."""
    yield _compare(baseline, ours, theirs, ROUNDS)
    yield _compare(f"{baseline}, with our matmul library", ours, fast_matmuls()(theirs), ROUNDS)


def _plain_fits(load: Workload, budget: Budget, causal_weights: list[float]) -> None:
    train, head = load.train, load.bert.classifier
    for weight in causal_weights:
        values = train.batch(torch.arange(len(train))).values[:, 0]
        plain_fit(values, train.probabilities, head, CONCEPTS, HIDDEN_UNITS, budget, weight)


def _trial(texts: list[str]) -> list[str]:
    """Return the texts on which a baseline's best batch size is chosen."""
    return texts[: min(len(texts) // 4, 3 * max(BATCH_SIZES))]


def _pack(batches: list[Hidden], classes: int) -> Activations:
    """Build activations with placeholder probabilities, which neither side needs."""
    values = torch.cat([values[mask] for values, mask in batches])
    lengths = torch.cat([mask.sum(1) for _, mask in batches])
    placeholder = torch.zeros(len(lengths), classes)
    return Activations(values, lengths.cumsum(0) - lengths, lengths, placeholder)


@torch.no_grad()
def _keywords(wrapped: WrappedModel, texts: list[str]) -> list[list[str]]:
    model, encoded = wrapped.model, wrapped.encoder([(text,) for text in texts])
    batches = [[encoded[row] for row in rows] for rows in sorted_batches(lengths_of(encoded))]
    hidden = [model.phi(batch_of(batch)) for batch in batches]
    found = Pca().fit(_pack(hidden, 0), model.head, CONCEPTS, Budget(len(texts)), 0)
    scores = [
        scored
        for pair in zip(hidden, batches, strict=True)
        for scored in score_batch(model, found, found.explained, *pair)
    ]
    levels = presence_thresholds(torch.stack([scored.whole for scored in scores]))
    words = [text.by_terms().words for batch in batches for text in batch]
    return list(map(list, find_keywords(words, [own.terms for own in scores], levels)))


def _interpreto_python() -> str:
    """Return the Python of a venv with interpreto and our torch, which the first call creates."""
    venv = RESULTS / "interpreto"
    python, ready = str(venv / "bin/python"), venv / "ready"
    if not ready.is_file():
        subprocess.check_call([sys.executable, "-m", "venv", venv])
        shared = ("torch", "transformers", "scikit-learn")
        pins = [f"{package}=={version(package).partition('+')[0]}" for package in shared]
        for packages in ([*pins, *_REQUIRES], ["--no-deps", INTERPRETO]):
            subprocess.check_call([python, "-m", "pip", "install", "--quiet", *packages])
        ready.touch()
    return python
