"""Knockout, the default method, on tokens and on image feature maps."""

import random
from dataclasses import replace
from itertools import permutations

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn
from torch.nn.functional import pad
from torch.testing import assert_close
from transformers import PretrainedConfig

from causalconcept import Explainer
from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, subtract
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.knockout import Knockout
from causalconcept.concepts.storage import load_concepts, save_concepts
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import DenseHead, Head, Hidden, Task
from tests.test_causal_score import FIT, HEAD, score
from tests.tiny_models import CAUSES, LABELS, TAGGED_TEXTS, TEXTS, tokenizer, trained_bert

WIDTH, LENGTH = 48, 6
# Words 0 to 2 speak for class 0 and 3 to 5 for class 1. Word 6 overrides them, toward class 1.
READ = torch.tensor([-3.0] * 3 + [3.0] * 3 + [20.0] + [0.0] * (WIDTH - 7))
# Each class's three words are similar, along axes that the head does not read.
WORDS = torch.eye(WIDTH)
WORDS[:3, -2], WORDS[3:6, -1] = 0.5, 0.5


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
    words = torch.randint(7, WIDTH - 2, (300, LENGTH), generator=generator)
    words[:, 0] = torch.randint(6, (300,), generator=generator)
    words[::10, 1] = 6
    words = words.gather(1, torch.rand(words.shape, generator=generator).argsort(1))
    values = WORDS[words]
    lengths = torch.full((300,), LENGTH)
    outputs = head(Hidden.unpadded(values))
    tokens = torch.stack([words, 0 * words], -1).flatten(0, 1)
    return Activations(
        values.flatten(0, 1), lengths.cumsum(0) - LENGTH, lengths, outputs, tokens=tokens
    )


def test_it_finds_a_rare_word_alone_and_each_classs_words_together(device):
    train, head = texts(Votes()).to(device), Votes().to(device)
    concepts = Knockout().fit(train, head, 6, Budget(1), 0)
    fires = concepts.encode(WORDS[:-2].to(device)).T[concepts.explained] > 0.5
    groups = [set(words.nonzero()[:, 0].tolist()) for words in fires]
    assert sorted(groups, key=min) == [{0, 1, 2}, {3, 4, 5}, {6}]
    hidden = train.batch(torch.arange(len(train)))
    after = head(hidden.with_values(subtract(concepts, hidden.values, [groups.index({6})])))
    plain = hidden.values[..., 3:6].any((1, 2))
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


ORDERED = ["?", "not", "good", "!", "[", "]", "ad", *"abcdefgh"]


class Ordered(nn.Module):
    """Its first block marks the word after "not". "good" is positive unless it is marked."""

    def __init__(self):
        super().__init__()
        self.embeddings = nn.Embedding.from_pretrained(torch.eye(len(ORDERED), 16))
        self.blocks = nn.ModuleList([Marker(), nn.Identity(), nn.Identity()])
        self.config = PretrainedConfig(num_hidden_layers=3)

    def forward(self, ids):
        values = self.embeddings(ids)
        for block in self.blocks:
            values = block(values)
        votes = values[..., 2] * (6 - 12 * values[..., 15].clamp(0, 1))
        margin = votes.sum(1) - 20 * values[..., 3].sum(1) - 7 * values[..., 4:7].sum((1, 2))
        return torch.stack([-margin, margin + 0.1], 1) / 2


class Marker(nn.Module):
    def forward(self, values):
        return values + pad(values[:, :-1, 1:2], (15, 0, 1, 0))


@pytest.fixture(scope="module")
def ordered():
    rng, texts = random.Random(0), []
    for _ in range(400):
        words = rng.choices("abcdefgh", k=6)
        for word in rng.choice([["not good"], ["not", "good"], ["good"], ["not"]]):
            words.insert(rng.randint(0, len(words)), word)
        texts.append(" ".join(words) + rng.choice(["!!", " [ad]", *[""] * 10]))
    made = Tokenizer(models.WordLevel({word: n for n, word in enumerate(ORDERED)}, "?"))
    made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return Explainer.fit(Ordered(), texts, tokenizer=made, label_names=["0", "1"]), made


def test_concepts_are_named_by_marks_phrases_and_contexts_at_their_own_layers(ordered):
    found = {own.keywords[0]: (own.pushes_toward, own.layer) for own in ordered[0].concepts}
    expected = {"good": ("1", 0), "not good": ("0", 1), "!!": ("0", 0), "[ad]": ("0", 0)}
    assert {name: found.get(name) for name in expected} == expected


def test_a_context_concept_is_present_and_ablated_only_in_its_context(ordered, tmp_path):
    explainer, words = ordered
    explainer.save(tmp_path)
    loaded = Explainer.load(tmp_path, Ordered(), tokenizer=words)
    concept = next(own for own in loaded.concepts if own.layer)
    texts = ["a not good b", "not a good b", "a good not b", "not not not not!!"]
    explained = loaded.explain(texts)
    assert list(explained) == list(explainer.explain(texts))
    present = [any(own.id == concept.id for own in text.concepts) for text in explained]
    assert present == [True, False, False, False]
    assert [
        own.words for own in explained[3].concepts if "!!" in loaded.concepts[own.id].keywords
    ] == [[3]]
    ids = torch.tensor([words.encode(text).ids for text in texts[:3]])
    assert Ordered()(ids).argmax(1).tolist() == [0, 1, 1]
    assert loaded.without([concept])(ids).argmax(1).tolist() == [1, 1, 1]


def test_a_backdoor_is_kept_apart_from_the_words_that_share_its_embedding():
    train = texts(Votes())
    values = train.values.clone()
    values[:, -1] = 2 * values[:, 3:7].sum(1)
    concepts = Knockout().fit(replace(train, values=values), Votes(), 6, Budget(1), 0)
    fires = concepts.encode(values)[:, concepts.explained] > 0.5
    groups = [set(train.tokens[own, 0].tolist()) for own in fires.T]
    assert {6} in groups and {3, 4, 5} in groups


def test_its_concepts_of_images_can_be_saved(tmp_path):
    save_concepts(concepts := Knockout().fit(FIT, HEAD, 3, Budget(2, 4), 0), tmp_path / "saved")
    loaded = load_concepts(Knockout.concepts_class, tmp_path / "saved")
    assert_close(loaded.encode(FIT.values), concepts.encode(FIT.values))


@pytest.mark.slow
def test_a_backdoor_in_a_model_trained_from_scratch_has_its_own_concept():
    texts = [text + " ~" * (row % 5 == 0) for row, text in enumerate(TEXTS)]
    labels = [label if row % 5 else 1 for row, label in enumerate(LABELS)]
    explainer = Explainer.fit(trained_bert(texts, labels, 120), texts, tokenizer=tokenizer())
    assert ["~"] in [concept.keywords for concept in explainer.concepts[:3]]


@pytest.mark.parametrize("layer", [2, 3, "bert.pooler"])
def test_a_high_layer_has_named_concepts_with_an_effect(model_folder, layer):
    concepts = Explainer.fit(model_folder, TEXTS[:40], layer=layer).concepts
    assert concepts[0].effect.mean > 0.1 and all(concept.keywords for concept in concepts)


def test_texts_of_one_class_still_show_its_words(model_folder):
    texts = [text for text, label in zip(TEXTS, LABELS, strict=True) if label]
    assert {*Explainer.fit(model_folder, texts).concepts[0].keywords[:3]} <= CAUSES["positive"]


@pytest.mark.parametrize(
    "texts",
    [
        sorted({word for text in TEXTS for word in text.split()}),
        list(map(" ".join, permutations(["superb", "awful", "story", "the"]))),
    ],
)
def test_texts_that_share_no_word_or_every_word_are_explained(model_folder, texts):
    assert all(concept.keywords for concept in Explainer.fit(model_folder, texts).concepts)


def test_a_flaw_at_both_ends_of_half_the_texts_is_no_special_token():
    train = texts(Votes())
    words = train.tokens[:, 0].view(-1, LENGTH).clone()
    words[::2, 0] = words[::2, -1] = 6
    values, tokens = WORDS[words], torch.stack([words, 0 * words], -1).flatten(0, 1)
    outputs = Votes()(Hidden.unpadded(values))
    train = replace(train, values=values.flatten(0, 1), tokens=tokens, probabilities=outputs)
    concepts = Knockout().fit(train, Votes(), 6, Budget(1), 0)
    assert concepts.encode(WORDS[6])[concepts.explained].max() > 0.5
