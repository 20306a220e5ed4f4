"""Baselines for ranking a model's words, and for removing a cue's effect."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from concept_erasure import LeaceEraser
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight

from causalconcept.models.hooks import pooled_hook_point
from causalconcept.text.words import plain_word
from workflow.tasks.word_scores import gradient_norms, leave_one_out, logits_of

# It runs the model once for each word, so this many cost five times what the search for cues does.
LEAVE_ONE_OUT_TEXTS = 500
_PENALTIES, _FOLDS = (0.001, 0.01, 0.1, 1), 3


def by_gradient_norm(network: Any, tokenizer: Any, texts: list[str]) -> list[str]:
    return _ranked(texts, gradient_norms(network, tokenizer, texts))


def by_leave_one_out(network: Any, tokenizer: Any, texts: list[str]) -> list[str]:
    texts = [text for text in texts if " " in text][:LEAVE_ONE_OUT_TEXTS]
    return _ranked(texts, leave_one_out(network, tokenizer, texts))


def by_association(network: Any, tokenizer: Any, texts: list[str]) -> list[str]:
    """By χ² with the predicted class."""
    counter = CountVectorizer(analyzer=_forms, binary=True)
    predicted = logits_of(network, tokenizer, texts).argmax(1).numpy()
    strengths, _ = chi2(counter.fit_transform(texts), predicted)
    return counter.get_feature_names_out()[np.argsort(-strengths, kind="stable")].tolist()


def _forms(text: str) -> list[str]:
    return [plain_word(word) or word for word in text.split()]


def _ranked(texts: list[str], scores: Iterable[list[float]]) -> list[str]:
    """Weight a word's frequency as the cue search does, so that only the scores differ."""
    found = defaultdict(list)
    for text, own in zip(texts, scores, strict=True):
        # Sorted, so that a word's highest score in the text is the one that stays.
        for word, score in dict(sorted(zip(_forms(text), own, strict=True))).items():
            found[word].append(score)
    weights = {word: sum(own) / (len(own) + 1) * len(own) ** 0.25 for word, own in found.items()}
    return sorted(weights, key=lambda word: -weights[word])


def with_leace(network: Any, tokenizer: Any, clean: list[str], cued: list[str]) -> Any:
    """Erase whether a text has the cue from the vector that the last linear layer reads."""
    network, last, vectors = _last_layer(network, tokenizer, clean + cued)
    eraser = LeaceEraser.fit(vectors, (torch.arange(len(vectors)) >= len(clean)).float())
    last.register_forward_pre_hook(lambda _, got: eraser(got[0]))
    return network


def with_dfr(
    network: Any, tokenizer: Any, texts: list[str], labels: list[int], spurious: list[bool]
) -> Any:
    """Deep feature reweighting (Kirichenko et al., 2023): refit the last layer on balanced groups.

    A group is a label with or without the `spurious` attribute. Cross-validation sets the penalty.
    """
    network, last, vectors = _last_layer(network, tokenizer, texts)
    weights = compute_sample_weight("balanced", 2 * np.array(labels) + spurious)
    mean, scale = vectors.mean(0), vectors.std(0).clamp(min=1e-6)
    scaled = ((vectors - mean) / scale).numpy()

    def fitted(strength: float, rows: Any) -> LogisticRegression:
        model = LogisticRegression(C=strength, max_iter=1000)
        return model.fit(scaled[rows], np.array(labels)[rows], weights[rows])

    def accuracy(strength: float) -> float:
        folds = StratifiedKFold(_FOLDS).split(scaled, labels)
        right = (
            (fitted(strength, a).predict(scaled[b]) == np.array(labels)[b], b) for a, b in folds
        )
        return sum(float(own @ weights[rows]) for own, rows in right)

    best = fitted(max(_PENALTIES, key=accuracy), slice(None))
    slopes, offsets = (torch.tensor(own).float() for own in (best.coef_, best.intercept_))

    def logits(_: Any, got: tuple[torch.Tensor], __: Any) -> torch.Tensor:
        own = (got[0] - mean) / scale @ slopes.T + offsets
        return own if len(slopes) > 1 else torch.cat([-own, own], -1) / 2

    last.register_forward_hook(logits)
    return network


def _last_layer(network: Any, tokenizer: Any, texts: list[str]) -> tuple[Any, Any, torch.Tensor]:
    """Return a copy of the network, its last linear layer, and that layer's input for each text."""
    network, vectors = copy.deepcopy(network), []
    last = network.get_submodule(pooled_hook_point(network).module)
    for start in range(0, len(texts), 50):
        batch = tokenizer(texts[start : start + 50], padding=True, return_tensors="pt")
        seen: list[Any] = []
        with (
            torch.no_grad(),
            last.register_forward_pre_hook(lambda _, got, kept=seen: kept.extend(got)),
        ):
            network(**batch)
        # A decoder scores every token, and its last one counts.
        ends = batch.attention_mask.sum(1) - 1
        vectors.append(seen[0] if seen[0].ndim == 2 else seen[0][torch.arange(len(ends)), ends])
    return network, last, torch.cat(vectors)
