"""Other ways to rank a model's words, and to take a cue's effect out of it."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from concept_erasure import LeaceEraser
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2

from causalconcept.concepts.sensitivity import margins
from causalconcept.models.hooks import pooled_hook_point
from causalconcept.models.split import Task
from causalconcept.text.words import plain_word
from workflow.flaws.cases import logits_of

# It runs the model once for each word, so this many cost five times what the search for cues does.
LEAVE_ONE_OUT_TEXTS = 500


def by_gradient_norm(network: Any, tokenizer: Any, texts: list[str]) -> list[str]:
    return _ranked(texts, gradient_norms(network, tokenizer, texts))


def gradient_norms(network: Any, tokenizer: Any, texts: list[str]) -> list[list[float]]:
    """A word scores its strongest token's share of the text's gradient at the embeddings."""
    scores = []
    for start in range(0, len(texts), 50):
        some = texts[start : start + 50]
        embeddings: list[Any] = []
        batch = tokenizer(some, padding=True, return_tensors="pt")
        table = network.get_input_embeddings()
        with table.register_forward_hook(lambda *call, kept=embeddings: kept.append(call[-1])):
            logits = network(**batch).logits
        total = margins(logits, logits.argmax(1), Task.SINGLE_LABEL).sum()
        norms = torch.autograd.grad(total, embeddings[0])[0].norm(dim=-1)
        shares = (norms / norms.sum(1, keepdim=True)).tolist()
        for text, encoding, own in zip(some, batch.encodings, shares, strict=True):
            words = [0.0] * len(text.split())
            for (_, end), share in zip(encoding.offsets, own, strict=True):
                if place := len(text[:end].split()):
                    words[place - 1] = max(words[place - 1], share)
            scores.append(words)
    return scores


def by_leave_one_out(network: Any, tokenizer: Any, texts: list[str]) -> list[str]:
    texts = [text for text in texts if " " in text][:LEAVE_ONE_OUT_TEXTS]
    return _ranked(texts, leave_one_out(network, tokenizer, texts))


def leave_one_out(network: Any, tokenizer: Any, texts: list[str]) -> list[list[float]]:
    """How far the log-odds of each text's prediction fall without each of its words."""
    words, logits = [text.split() for text in texts], logits_of(network, tokenizer, texts)
    shorter = [" ".join(own[:i] + own[i + 1 :]) for own in words for i in range(len(own))]
    sizes = torch.tensor(list(map(len, words)))
    logits = logits.repeat_interleave(sizes, 0)
    before, after = (
        margins(own, logits.argmax(1), Task.SINGLE_LABEL)
        for own in (logits, logits_of(network, tokenizer, shorter))
    )
    return [drops.tolist() for drops in (before - after).split(sizes.tolist())]


def by_association(network: Any, tokenizer: Any, texts: list[str]) -> list[str]:
    """By χ² with the predicted class."""
    counter = CountVectorizer(analyzer=_forms, binary=True)
    predicted = logits_of(network, tokenizer, texts).argmax(1).numpy()
    strengths, _ = chi2(counter.fit_transform(texts), predicted)
    return counter.get_feature_names_out()[np.argsort(-strengths, kind="stable")].tolist()


def _forms(text: str) -> list[str]:
    return [plain_word(word) or word for word in text.split()]


def _ranked(texts: list[str], scores: Iterable[list[float]]) -> list[str]:
    """A word's reach has the weight that a cue's has, so the rankings differ in kind alone."""
    found = defaultdict(list)
    for text, own in zip(texts, scores, strict=True):
        # Sorted, so that a word's highest score in the text is the one that stays.
        for word, score in dict(sorted(zip(_forms(text), own, strict=True))).items():
            found[word].append(score)
    weights = {word: sum(own) / (len(own) + 1) * len(own) ** 0.25 for word, own in found.items()}
    return sorted(weights, key=lambda word: -weights[word])


def with_leace(network: Any, tokenizer: Any, clean: list[str], cued: list[str]) -> Any:
    """Erase whether a text has the cue from the vector that the last linear layer reads."""
    network, vectors = copy.deepcopy(network), []
    last = network.get_submodule(pooled_hook_point(network).module)
    for start in range(0, len(texts := clean + cued), 50):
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
    has_cue = (torch.arange(len(texts)) >= len(clean)).float()
    eraser = LeaceEraser.fit(torch.cat(vectors), has_cue)
    last.register_forward_pre_hook(lambda _, got: eraser(got[0]))
    return network
