"""Explainers of each released format still open. The files in tests/stored are never rewritten."""

import json
from pathlib import Path

import pytest
import torch
from pytest import approx
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn

from causalconcept import Explainer

STORED = Path(__file__).parent / "stored"
WORDS = ["?", "good", "fine", "bad", "poor", "the", "film", "was", "very"]


class Fixed(nn.Module):
    """Its weights are exact, so they are the same on every machine."""

    def __init__(self):
        super().__init__()
        self.embedding, self.out = nn.Embedding(len(WORDS), 6), nn.Linear(6, 2, bias=False)
        for weight in self.parameters():
            weight.data = (torch.arange(weight.numel()) ** 3 % 17 - 8).view_as(weight) / 8

    def forward(self, ids):
        return self.out(self.embedding(ids).mean(1))


def tokenizer():
    made = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "?"))
    made.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return made


@pytest.mark.parametrize("name", ["format1-reliance", "format1-causalconcept"])
def test_a_stored_explainer_explains_as_it_did(name):
    wanted = json.loads((STORED / name / "expected.json").read_bytes())
    explainer = Explainer.load(STORED / name, Fixed(), tokenizer=tokenizer())
    (found,) = explainer.explain([wanted["text"]])
    assert found.scores == approx(wanted["scores"], abs=1e-4)
    assert [concept.keywords for concept in explainer.concepts] == wanted["keywords"]
