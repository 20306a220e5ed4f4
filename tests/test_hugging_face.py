"""A benchmark classifier of any Hugging Face family, from settings alone."""

import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from causalconcept.attribution.words import causal_importance
from causalconcept.errors import InputError
from causalconcept.models.split import LinearHead
from tests import tiny_models
from tests.helpers import Axes
from workflow.classifiers.base import labels_of, new_classifier
from workflow.classifiers.training import Schedule, accuracy, train

FRAME = pd.DataFrame({"text": tiny_models.TEXTS[:8], "label": [0, 1, 2, 0, 1, 2, 0, 1]})
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
FAMILIES = {
    "roberta": {"intermediate_size": 48},
    "distilbert": {"hidden_dim": 48},
    "electra": {"intermediate_size": 48, "embedding_size": 16},
    "gpt2": {},
    "llama": {"intermediate_size": 48},
}


def created(**settings):
    torch.manual_seed(0)
    settings |= {"class": "workflow.classifiers.hugging_face.HuggingFaceClassifier"}
    classifier = new_classifier(settings, {"labels": ["a", "b", "c"]})
    classifier.create(FRAME)
    return classifier


def assert_is_the_stock_model(classifier, layer):
    model, inputs = classifier.split(layer).eval(), classifier.inputs(FRAME)
    rows = torch.arange(len(FRAME))
    stock = [classifier.network(inputs.batch(row[None]).inputs).logits[0] for row in rows]
    hidden = model.phi(inputs.batch(rows))
    assert_close(model.head.logits(hidden), torch.stack(stock), atol=1e-4, rtol=1e-4)
    assert isinstance(model.head, LinearHead) == (hidden.mask.shape[1] == 1) == (layer != 1)


@pytest.mark.slow
@pytest.mark.parametrize("layer", ["last", 1])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_is_trained_saved_split_and_traced(family, layer, tmp_path):
    architecture = {"model_type": family, **SIZES, **FAMILIES[family]}
    classifier = created(architecture=architecture, checkpoint=None, prefix=None)
    model, inputs, labels = classifier.split(layer), classifier.inputs(FRAME), labels_of(FRAME)
    embeddings = classifier.network.get_input_embeddings().weight
    before = embeddings.detach().clone()
    train(model, inputs, labels, Schedule(8, 1e-2, steps=40), 0)
    assert accuracy(model, inputs, labels) == 1 and not torch.equal(embeddings, before)
    batch = inputs.batch(torch.arange(8))
    assert_close(model.head.logits(model.phi(batch)), model(batch), atol=1e-4, rtol=1e-4)
    classifier.save(tmp_path)
    loaded = new_classifier(classifier.settings, classifier.dataset)
    loaded.load(tmp_path)
    assert_is_the_stock_model(loaded, 2 if layer == "last" else layer)
    frozen = loaded.split(layer).requires_grad_(False)
    assert_close(frozen(batch), model(batch))
    found = causal_importance(frozen, Axes(torch.eye(32)), loaded.inputs(FRAME), 0)
    assert found.words == FRAME["text"][0].split() and len(set(found.scores)) > 2


@pytest.mark.parametrize("layer", ["last", 1])
def test_dropout_acts_in_training_only(layer):
    classifier = created(architecture={"model_type": "roberta", **SIZES})
    model, batch = classifier.split(layer), classifier.inputs(FRAME).batch(torch.arange(4))
    assert not torch.equal(model.train()(batch), model(batch))
    assert torch.equal(model.eval()(batch), model(batch))


@pytest.mark.parametrize("kind", ["bert", "distilbert", "gpt2"])
def test_a_checkpoint_with_another_number_of_labels_gets_a_new_head(kind, tmp_path):
    network = tiny_models.network(kind)
    network.save_pretrained(tmp_path)
    tiny_models.tokenizer(wraps=kind != "gpt2").save_pretrained(tmp_path)
    classifier = created(checkpoint=str(tmp_path))
    assert classifier.network.config.num_labels == 3
    assert_close(*(made.get_input_embeddings().weight for made in (classifier.network, network)))
    assert_is_the_stock_model(classifier, "last")
    long = classifier.inputs(pd.DataFrame({"text": ["fine " * 100]}))
    assert long.lengths.tolist() == [network.config.max_position_embeddings]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "no model_type None"),
        ({"architecture": {"model_type": "robert"}}, "no model_type 'robert'"),
        ({"architecture": {"model_type": "roberta", "hiden_size": 8}}, "no key 'hiden_size'"),
        ({"architecture": {"model_type": "roberta", "hidden_size": 7}}, "No roberta classifier"),
        ({"architecture": {"model_type": "vit"}}, "No vit classifier"),
        ({"checkpoint": "no/such/folder"}, "no model folder"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(settings, message):
    with pytest.raises(InputError, match=message):
        created(**settings)


def test_a_family_whose_head_would_read_padding_is_run_without_any():
    sizes = {"d_model": 32, "n_layer": 2, "n_head": 2, "d_head": 16, "d_inner": 48}
    assert_is_the_stock_model(created(architecture={"model_type": "xlnet", **sizes}), "last")
