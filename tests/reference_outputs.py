"""Comparing an explainer's probabilities with those of the model run directly."""

import torch

from causalconcept import Explainer
from tests.tiny_models import TEXTS, tokenizer

WORDS = tokenizer()
# Of several lengths, with some of each.
SHORT = [" ".join(text.split()[: 4 + row % 7]) for row, text in enumerate(TEXTS[:21])]
PAIRS = list(zip(SHORT, SHORT[::-1], strict=True))
LONGER = [" ".join(TEXTS[30:33]), "a fine story", TEXTS[40]]


def fit(model, texts=SHORT, **options):
    options = {"tokenizer": WORDS, "n_concepts": 2, "device": "cpu"} | options
    return Explainer.fit(model, texts, **options)


def probabilities(explanations):
    return torch.tensor([list(item.probabilities.values()) for item in explanations])


@torch.no_grad()
def own_logits(model, texts=SHORT, words=WORDS, **options):
    rows = [text if isinstance(text, tuple) else (text,) for text in texts]
    return torch.cat([model(**words(*row, return_tensors="pt", **options)).logits for row in rows])


def own(model, texts=SHORT, words=WORDS, **options):
    return own_logits(model, texts, words, **options).softmax(1)


def assert_gives(explanations, wanted):
    assert wanted.std(0).max() > 1e-3, "the model hardly depends on its input"
    torch.testing.assert_close(probabilities(explanations), wanted, atol=1e-4, rtol=0)


def assert_erases(explainer, wanted, texts=SHORT, words=WORDS):
    """`without` moves the model's own output by the effect that was reported."""
    effect = explainer.concepts[0].effect.mean
    moved = (own(explainer.without([0]), texts, words) - wanted).abs().mean()
    assert effect > 1e-3 and abs(moved - effect) < 1e-4
