"""Baseline word scores for a task's classifier, computed with transformers alone."""

from typing import Any

import torch

from causalconcept.concepts.sensitivity import margins
from causalconcept.models.split import Task


@torch.no_grad()
def logits_of(network: Any, tokenizer: Any, texts: list[str]) -> torch.Tensor:
    order = torch.tensor(list(map(len, texts))).argsort()
    batches = ([texts[place] for place in places] for places in order.split(64))
    encoded = (tokenizer(batch, padding=True, return_tensors="pt") for batch in batches)
    return torch.cat([network(**batch).logits for batch in encoded])[order.argsort()]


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
