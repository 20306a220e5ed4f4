"""One contract suite over every architecture and layer, and ψ(φ(x)) against the stock models."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from transformers import T5Config, T5ForConditionalGeneration

from causalconcept.activations import collect
from causalconcept.attribution.rules import relevance
from causalconcept.errors import InputError
from causalconcept.models.split import Batch, Head, Hidden, LinearHead, Targets
from causalconcept.models.t5 import LabelWordHead, SplitT5
from causalconcept.runtime.hardware import Hardware
from tests.helpers import untrained, word_piece_tokenizer
from toy_data.shapes import Scenes
from toy_data.shapes_drawing import draw
from workflow.benchmark import load_config
from workflow.classifiers.base import labels_of, new_classifier
from workflow.classifiers.cnn import Cnn
from workflow.classifiers.training import Schedule, accuracy, train

SITES = [("cnn", 3), ("transformer", 6), ("t5", 2), ("bert", 12), ("bert", 5)]
each_site = pytest.mark.parametrize(("name", "layer"), SITES)
ROWS = torch.arange(6)


@pytest.mark.parametrize("layer", range(13))
def test_bert_equals_the_stock_model_at_every_layer(layer):
    classifier, frame = untrained("bert")
    model, batch = classifier.split(layer).eval(), classifier.inputs(frame).batch(ROWS)
    stock = classifier.network(batch.inputs, batch.mask.long(), output_hidden_states=True)
    hidden = model.phi(batch)
    assert not batch.mask.all()
    assert_close(model.head(hidden), stock.logits.softmax(-1))
    if layer < 12:
        assert_close(hidden.values[batch.mask], stock.hidden_states[layer][batch.mask])


@pytest.mark.parametrize("tied", [True, False], ids=["T5", "Flan-T5"])
def test_t5_equals_the_stock_model_with_the_rest_as_other(tied):
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 2, "num_heads": 2}
    config = T5Config(vocab_size=30, tie_word_embeddings=tied, decoder_start_token_id=0, **sizes)
    assert config.scale_decoder_outputs == tied
    network = T5ForConditionalGeneration(config).eval()
    batch = Batch(torch.randint(30, (2, 5)), torch.arange(5) < torch.tensor([[5], [3]]))
    start = torch.zeros(2, 1, dtype=torch.long)
    stock = network(batch.inputs, batch.mask.long(), start).logits[:, 0].softmax(-1)[:, [7, 4]]
    model = SplitT5(network, [7, 4])
    assert_close(model.head(model.phi(batch)), torch.cat([stock, 1 - stock.sum(1, True)], 1))


def test_the_transformer_equals_torchs_own_encoder():
    classifier, frame = untrained("transformer")
    model, batch = classifier.split(6).eval(), classifier.inputs(frame).batch(ROWS)
    tokens = model.embed(batch.inputs)
    for block in model.blocks:
        stock = nn.TransformerEncoderLayer(32, 2, 32, dropout=0, batch_first=True)
        stock.self_attn.in_proj_weight, stock.self_attn.in_proj_bias = (
            block.query_key_value.parameters()
        )
        stock.self_attn.out_proj, (stock.norm1, stock.norm2) = block.project, block.norms
        stock.linear1, _, stock.linear2 = block.feed
        tokens = stock(tokens, src_key_padding_mask=~batch.mask)
    pooled = torch.stack([row[mask].mean(0) for row, mask in zip(tokens, batch.mask, strict=True)])
    assert_close(model.head(model.phi(batch)), model.head.layers(pooled).softmax(-1))


def test_the_cnn_equals_the_unsplit_network():
    classifier, frame = untrained("cnn")
    model, batch = classifier.split(3), classifier.inputs(frame).batch(ROWS)
    flat = model.features(batch.inputs).permute(0, 2, 3, 1).flatten(1)
    assert_close(model.head(model.phi(batch)), model.head.layers(flat).sigmoid())


@pytest.mark.parametrize("scale", ["smoke", "cpu", "paper"])
def test_the_cnn_sees_every_pixel_that_a_shape_can_cover(scale):
    settings = load_config(scale, {}).dump()
    size, margin = settings["shapes"]["size"], settings["shapes"]["margin"]
    model = Cnn(size, **settings["models"]["cnn"]["architecture"])
    # Mean pooling has the same reach as max pooling, and passes a gradient to all of it.
    layers = [
        nn.AvgPool2d(one.kernel_size) if isinstance(one, nn.MaxPool2d) else one
        for one in model.features
        if not isinstance(one, nn.ReLU)
    ]
    image = torch.zeros(1, 3, size, size, requires_grad=True)
    feature_map = nn.Sequential(*layers)(image)
    feature_map.sum().backward()
    cells = np.arange(25)[:, None].repeat(15, 1)
    squares = Scenes(np.tile(np.arange(15) == 5, (25, 1)), cells, 0 * cells)
    covered = draw(squares, size, margin).sum((0, 1)) > 0
    assert feature_map.shape[-1] >= 4
    assert image.grad[0].ne(0).any(0)[covered].all()


@each_site
def test_stored_activations_equal_each_row_run_alone(name, layer, device, tmp_path):
    classifier, frame = untrained(name)
    model, inputs = classifier.split(layer).on(Hardware(device)).eval(), classifier.inputs(frame)
    stored = collect(model, inputs, tmp_path / "stored").to(device)
    together = stored.batch(ROWS)
    for row in ROWS:
        alone = model.phi(inputs.batch(row[None]).to(device))
        assert_close(together.values[row][together.mask[row]], alone.values[0], atol=1e-4, rtol=0)
        assert_close(stored.probabilities[row], model.head(alone)[0], atol=1e-4, rtol=0)
    assert_close(model.head(together), stored.probabilities, atol=1e-4, rtol=0)


@each_site
def test_mixed_precision_stays_close(name, layer, device, tmp_path):
    classifier, frame = untrained(name)
    model, inputs = classifier.split(layer).eval(), classifier.inputs(frame)
    exact = collect(model.on(Hardware(device)), inputs, tmp_path / "fp32")
    mixed = collect(model.on(Hardware(device, "bf16")), inputs, tmp_path / "bf16")
    assert not torch.equal(exact.values, mixed.values)
    assert_close(mixed.probabilities, exact.probabilities, atol=0.03, rtol=0)


@each_site
def test_a_saved_classifier_gives_the_same_logits(name, layer, tmp_path):
    classifier, frame = untrained(name)
    classifier.save(tmp_path)
    loaded = new_classifier(classifier.settings, classifier.dataset)
    loaded.load(tmp_path)
    assert_close(
        *(one.split(layer).eval()(one.inputs(frame).batch(ROWS)) for one in (classifier, loaded))
    )


@each_site
def test_relevance_has_the_inputs_shape_and_follows_the_target(name, layer, device):
    classifier, frame = untrained(name)
    model = classifier.split(layer).on(Hardware(device)).eval().requires_grad_(False)
    example = classifier.inputs(frame).batch(ROWS[:1]).to(device)
    directions = torch.randn(4, model.phi(example).values.shape[-1]).to(device)

    def traced(chosen):
        with torch.no_grad():
            return relevance(model, example, Targets(chosen, lambda values: values @ chosen.T))

    together = traced(directions)
    assert together.shape == (4, *example.inputs.shape[-2 if name == "cnn" else -1 :])
    assert not torch.allclose(together[0], together[1:], atol=0)
    assert_close(traced(directions[1:2])[0], together[1], atol=together.max() / 100, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "layer"), SITES[:4])
def test_training_fits_its_rows(name, layer, device):
    classifier, frame = untrained(name)
    model = classifier.split(layer).on(Hardware(device)).eval()
    inputs, labels = classifier.inputs(frame), labels_of(frame)
    assert accuracy(model, inputs, labels) < 0.8
    train(model, inputs, labels, Schedule(6, 1e-2 if name == "t5" else 2e-3, steps=60), 0)
    assert accuracy(model, inputs, labels) > 0.95


def test_learning_rate_schedules():
    linear = Schedule(10, 1, steps=10, warmup=0.2)
    assert [linear.rate_factor(step, 50) for step in (0, 1, 2, 6, 10)] == [0.5, 1, 1, 0.5, 0]
    stepped = Schedule(10, 1, epochs=3, epoch_decay=0.5)
    assert [stepped.rate_factor(step, 50) for step in (0, 4, 5, 14)] == [1, 1, 0.5, 0.25]
    assert stepped.total_steps(50) == 15


@pytest.mark.parametrize("name", ["cnn", "transformer", "t5", "bert"])
def test_a_layer_that_is_not_there_is_refused(name):
    with pytest.raises(InputError, match="layer"):
        untrained(name)[0].split(13)


def test_t5s_head_for_fitting_keeps_the_likely_tokens():
    torch.manual_seed(0)
    weight, states = torch.randn(3000, 8), 1.5 + 0.1 * torch.randn(20, 8)
    labels = (weight @ states[0]).topk(3).indices[1:].tolist()
    head, hidden = LabelWordHead(weight, labels), Hidden.unpadded(states[:, None])
    short = head.for_fitting(states)
    assert len(short.weight) == 302
    assert_close(short(hidden), head(hidden), atol=0.01, rtol=0)


@pytest.mark.parametrize("labels", [["unbelievable", "unable", "film"], ["unbelievable", "unable"]])
def test_label_words_must_start_with_different_tokens(labels):
    classifier, _ = untrained("t5")
    classifier.tokenizer, classifier.dataset = word_piece_tokenizer(), {"labels": labels}
    with pytest.raises(InputError, match="the same token"):
        classifier.split("last")


@pytest.mark.parametrize("has_bias", [True, False])
def test_a_linear_head_folds_a_map_without_changing_logits_or_gradients(has_bias):
    torch.manual_seed(0)
    head, features = LinearHead(torch.nn.Linear(7, 3)), Hidden.unpadded(torch.randn(5, 1, 4))
    weight, bias = torch.randn(7, 4, requires_grad=True), torch.randn(7) if has_bias else None
    folded = head.logits_after(features, weight, bias)
    plain = Head.logits_after(head, features, weight, bias)
    torch.testing.assert_close(folded, plain)
    gradients = (torch.autograd.grad(one.square().sum(), weight) for one in (folded, plain))
    torch.testing.assert_close(*gradients)
