"""Knockout, the default method, on tokens and on image feature maps."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from causalconcept import Explainer
from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, subtract
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.knockout import Knockout
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import DenseHead, Head, Hidden, Task
from tests.test_causal_score import FIT, HEAD, score
from tests.tiny_models import TAGGED_TEXTS

WIDTH, LENGTH = 48, 6
# Words 0 to 2 speak for class 0 and 3 to 5 for class 1. Word 6 overrides them, toward class 1.
READ = torch.tensor([-3.0] * 3 + [3.0] * 3 + [20.0] + [0.0] * (WIDTH - 7))


class Votes(Head):
    def __init__(self, read=READ):
        super().__init__()
        self.register_buffer("read", read)

    def logits(self, hidden):
        # Squared, so that the gradient is large only at the words that count.
        margin = (hidden.values.square() @ self.read).sum(1)
        return torch.stack([0 * margin, margin], 1)


def texts(head):
    generator = torch.Generator().manual_seed(0)
    words = torch.randint(7, WIDTH, (300, LENGTH), generator=generator)
    words[:, 0] = torch.randint(6, (300,), generator=generator)
    words[::10, 1] = 6
    values = torch.eye(WIDTH)[words]
    lengths = torch.full((300,), LENGTH)
    outputs = head(Hidden.unpadded(values))
    return Activations(values.flatten(0, 1), lengths.cumsum(0) - LENGTH, lengths, outputs)


def test_it_finds_a_rare_word_alone_and_each_classs_words_together(device):
    train, head = texts(Votes()).to(device), Votes().to(device)
    concepts = Knockout().fit(train, head, 6, Budget(1), 0)
    fires = concepts.encode(torch.eye(WIDTH, device=device)).T > 0.5
    groups = [set(words.nonzero()[:, 0].tolist()) for words in fires]
    assert {6} in groups and {0, 1, 2} in groups
    assert set().union(*groups) == set(range(7))
    hidden = train.batch(torch.arange(len(train)))
    after = head(hidden.with_values(subtract(concepts, hidden.values, [groups.index({6})])))
    plain = hidden.values[:, 0, 3:6].any(1)
    assert (after.argmax(1) == plain).all() and not (train.probabilities.argmax(1) == plain).all()


def test_it_fails_on_a_constant_model():
    head = Votes(0 * READ)
    with pytest.raises(MethodFailedError, match="does not vary"):
        Knockout().fit(texts(head), head, 3, Budget(1), 0)
    flat = DenseHead(nn.Linear(24, 3).requires_grad_(False), Task.MULTI_LABEL)
    flat.layers.weight.zero_()
    with pytest.raises(MethodFailedError, match="does not vary"):
        Knockout().fit(FIT, flat, 3, Budget(1), 0)


def test_ica_recovers_the_factors_of_a_feature_map_without_labels():
    assert score(Knockout().fit(FIT, HEAD, 5, Budget(100, 16), 0)).value > 0.85


def test_a_narrow_feature_map_gives_fewer_concepts():
    assert len(Knockout().fit(FIT, HEAD, 20, Budget(2, 4), 0).explained) == FIT.width


def test_overlapping_gates_are_ablated_once():
    twice = torch.eye(2)[[0, 0]]
    gates = Gates(torch.zeros(2), torch.tensor(1.0), 60 * twice, torch.full((2,), -30), twice)
    ablate = gates.ablation_fn([0, 1], gates.mean)
    assert_close(ablate(torch.eye(2)), torch.tensor([[0.0, 0], [0, 1]]))


@pytest.mark.slow
def test_it_is_the_default_and_works_on_the_embeddings(flawed_folder, tmp_path):
    found = {}
    for name, options in (("default", {}), ("reliance", {"method": "reliance"})):
        Explainer.fit(flawed_folder, TAGGED_TEXTS[:100], **options).save(tmp_path / name)
        explainer = Explainer.load(tmp_path / name)
        found[name] = explainer._fit.method, explainer._wrapped.setup.layer
    assert found == {"default": ("knockout", 0), "reliance": ("reliance", 1)}
