"""Small models and activations whose right answers are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Concepts, all_input_scores
from causalconcept.measures.erasure import erase_each
from causalconcept.models.split import Head, Hidden, Task
from workflow.benchmark import STAGES, load_config
from workflow.classifiers.base import new_classifier
from workflow.concepts.catalogue import Catalogue
from workflow.data.generated import generate
from workflow.report.building import Report, build
from workflow.stages import Plan

VOCABULARY = "[PAD] [UNK] [CLS] [SEP] topic : un ##believ ##able film , ! a cafe [ ] sep -"
SMOKE = Catalogue(load_config("smoke", {}))


def planned(scale, overrides=None):
    return Plan(load_config(scale, overrides or {}), STAGES)


def results_of(run, stage):
    return Report(run, STAGES).results(STAGES.by_name[stage])


def built(name, results):
    return build(STAGES.outputs[name], results)


class SumHead(Head):
    """A linear map of the sum over positions."""

    def __init__(self, weight, task=Task.SINGLE_LABEL):
        super().__init__()
        self.register_buffer("weight", weight)
        self.task = task

    def logits(self, hidden):
        return (hidden.values * hidden.mask[..., None]).sum(1) @ self.weight.T


@dataclass(frozen=True)
class Axes(Concepts):
    """Each coordinate is a concept."""

    basis: Tensor

    def encode(self, values):
        return values @ self.basis.T

    def decode(self, scores):
        return scores @ self.basis

    @property
    def directions(self):
        return self.basis


def activations(examples, head):
    """From one `[positions, width]` tensor for each example."""
    lengths = torch.tensor([len(one) for one in examples])
    probabilities = torch.cat([head(Hidden.unpadded(one[None])) for one in examples])
    return Activations(
        torch.cat(list(examples)), lengths.cumsum(0) - lengths, lengths, probabilities
    )


def planted_clusters(count, seed, width=16, classes=4, positions=(1,)):
    """Each class lies along one axis, and the head reads exactly those axes."""
    generator = torch.Generator().manual_seed(seed)
    axes = torch.eye(width)[:classes]
    examples = [
        3 * axes[row % classes]
        + 0.3 * torch.randn(positions[row % len(positions)], width, generator=generator)
        for row in range(count)
    ]
    head = SumHead(2 * axes)
    return activations(examples, head), head, axes


def untrained(model, **changes):
    """A smoke-scale classifier with random weights, and a few rows for it."""
    name = "shapes_0.50" if model == "cnn" else "planted_news"
    dataset = {**SMOKE.dataset_settings(name), "rows": {"train": 40, "validation": 0, "test": 4}}
    frame: pd.DataFrame = generate(dataset, 0)["train"]
    torch.manual_seed(0)
    classifier = new_classifier(
        {**SMOKE.classifier_settings(name, model)["classifier"], **changes}, dataset
    )
    classifier.create(frame)
    return classifier, frame[:6]


def word_piece_tokenizer():
    tokens = VOCABULARY.split()
    tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(tokens[:4])
    return tokenizer


def planted_factors(seed, count=400, width=64, p_cor=0.85):
    """Eight factors, each one token along its own axis, among louder tokens that mean nothing.

    The head reads the first four. The others are their partners, present with them by `p_cor`.
    Returns the activations, the head, which factors each example has, and their true effects.
    """
    generator = torch.Generator().manual_seed(seed)
    causal = torch.rand(count, 4, generator=generator) < 0.5
    present = torch.cat([causal, causal ^ (torch.rand(count, 4, generator=generator) > p_cor)], 1)
    values = 0.1 * torch.randn(count, 12, width, generator=generator)
    values[:, 8:, 8:] += 1.5 * torch.randn(count, 4, width - 8, generator=generator)
    marks = 3 * present[..., None] * torch.eye(width)[:8]
    values[:, :8] += marks
    head = ThresholdHead(torch.tensor([2.0, 1.6, 1.3, 1.0]))
    whole = head(Hidden.unpadded(values))
    true = []
    for factor in range(8):
        without = values.clone()
        without[:, factor] -= marks[:, factor]
        true.append((whole - head(Hidden.unpadded(without))).abs().mean())
    return activations(values, head), head, present.numpy(), torch.stack(true).numpy()


class ThresholdHead(Head):
    """One label for each of the first axes: whether any position lies far along it."""

    task = Task.MULTI_LABEL

    def __init__(self, gains):
        super().__init__()
        self.register_buffer("gains", gains)

    def logits(self, hidden):
        return self.gains * (hidden.values[..., : len(self.gains)].amax(1) - 1.5)


def aurocs(scores, present):
    """`[factors, concepts]`, from `[examples, concepts]` and `[examples, factors]`."""
    return np.array([[roc_auc_score(has, own) for own in scores.T] for has in present.T])


def reported_factors(concepts, head, train, seen, test, held_out):
    """The factors that have a concept with a test AUROC of 0.9 and a tenth of the top effect."""
    matched, tested = (
        aurocs(all_input_scores(concepts, data).numpy(), present) - 0.5
        for data, present in ((train, seen), (test, held_out))
    )
    effects = erase_each(concepts.directions, train.mean(), head, test).change.mean(1)
    return {
        int(factor)
        for factor, concept in zip(*linear_sum_assignment(abs(matched), maximize=True), strict=True)
        if tested[factor, concept] * np.sign(matched[factor, concept]) >= 0.4
        and effects[concept] >= 0.1 * effects.max()
    }
