"""The relevance rules, and pooling token scores into word scores."""

import pytest
import torch
from pytest import approx
from torch.testing import assert_close

from causalconcept.activations import collect
from causalconcept.attribution import lrp
from causalconcept.attribution.attention import (
    encoder_decoder_relevance,
    rollout,
    weighted_attention,
)
from causalconcept.attribution.bert_lrp import BertRelevance
from causalconcept.attribution.gradcam import grad_cam
from causalconcept.attribution.keywords import traced_keywords
from causalconcept.attribution.rules import relevance
from causalconcept.attribution.tracing import top_activating_rows
from causalconcept.attribution.words import causal_importance, scaled_word_scores
from causalconcept.models.split import Batch, Hidden, SplitModel, Targets
from causalconcept.runtime.hardware import Hardware
from causalconcept.text.tokens import Encoded, TextEncoder, TokenizedTexts
from tests.helpers import SMOKE, Axes, SumHead, activations, untrained, word_piece_tokenizer
from workflow.classifiers.base import labels_of
from workflow.classifiers.cnn import Cnn
from workflow.classifiers.training import Schedule, train
from workflow.data.generated import generate
from workflow.evaluation.patches import DIMMED, hottest_shape

T = torch.tensor
TEXT_SITES = [("transformer", 6), ("t5", 2), ("bert", 12), ("bert", 5)]


def normal(*shape):
    return torch.randn(
        shape, dtype=torch.double, generator=torch.Generator().manual_seed(sum(shape))
    )


def test_the_linear_rule_shares_relevance_among_positive_terms():
    inputs, weight, relevance = normal(3, 20), normal(4, 20), normal(2, 3, 4)
    terms = (inputs[:, None] * weight).clamp(min=0)
    expected = (relevance[..., None] * terms / terms.sum(-1, keepdim=True)).sum(-2)
    result = lrp.linear(relevance, inputs, inputs @ weight.T, weight, weight.abs())
    assert_close(result, expected)
    assert_close(result.sum(-1), relevance.sum(-1))


def test_the_addition_rule_gives_each_branch_its_share_by_size():
    # Unscaled, the branches get 3 and -2, which are 3/5 and 2/5 of their sizes' sum.
    first, second = lrp.addition(T([[[1.0]]]), T([[3.0]]), T([[-2.0]]))
    assert (first.item(), second.item()) == approx((0.6, 0.4))


def test_the_product_rule_gives_each_factor_half():
    relevance = normal(2, 3, 5)
    for half in lrp.product(relevance, normal(3, 4), normal(4, 5)):
        assert_close(half.sum((1, 2)), relevance.sum((1, 2)) / 2)


def test_relevance_is_conserved_through_all_of_bert():
    classifier, frame = untrained("bert")
    bert, ids = (
        classifier.network.bert.double().eval(),
        classifier.inputs(frame).batch(T([0])).inputs[0],
    )
    pooled, traces, pooler_backward = BertRelevance(bert).forward(ids)
    assert_close(pooled, bert(ids[None]).pooler_output[0])
    relevance = pooler_backward(lrp.projection(pooled, normal(3, 32)))
    for trace in reversed(traces):
        relevance, of_attention = trace.backward(relevance)
        assert relevance.sum((1, 2)).tolist() == approx([1, 1, 1])
        assert of_attention.shape == (3, 2, len(ids), len(ids))


def test_attention_is_weighted_by_its_positive_gradient():
    attention = T([[[[0.5, 0.5]], [[0.2, 0.8]]]], requires_grad=True)
    output = (attention * T([[[[2.0, -4.0]], [[1.0, 1.0]]]])).sum()
    (weighted,) = weighted_attention(output[None], [attention])
    assert weighted.flatten().tolist() == approx([(1 + 0.2) / 2, (0 + 0.8) / 2])


def test_rollout_multiplies_later_layers_on_the_left():
    first, second, identity = normal(1, 3, 3), normal(1, 3, 3).mT.exp(), torch.eye(3)
    assert_close(rollout([first, second]), (identity + second) @ (identity + first) - identity)


def test_cross_attention_is_passed_back_through_the_encoder():
    encoder, cross = T([[[0.0, 0.0], [3.0, 1.0]]]), T([[[0.0, 2.0]]])
    assert encoder_decoder_relevance([encoder], [cross]).tolist() == [[1.5, 2.5]]


def test_grad_cam_weights_channels_by_their_mean_gradient():
    features = T([[[[1.0, 0.0]], [[1.0, 3.0]]]], requires_grad=True)
    output = 4 * features[0, 0, 0, 0] - features[0, 1].sum()
    assert grad_cam(output[None], features).tolist() == [[[1, 0]]]


@pytest.mark.parametrize(("size", "pools", "padding"), [(240, [4, 4, 2], 0), (64, [4, 2, 2], 2)])
def test_the_cnns_heat_map_peaks_at_the_causal_region(size, pools, padding):
    model = Cnn(size, 1, pools, padding, 2).requires_grad_(False)
    for convolution in model.features[::3]:
        convolution.weight.zero_()[..., 2, 2] = 1
        convolution.bias.zero_()
    image, (row, column) = torch.zeros(1, 3, size, size), (size // 3, 2 * size // 3)
    image[..., row, column] = 1
    heat = relevance(model, Batch(image, None), Targets(torch.ones(1, 1), None))[0]
    peak = torch.tensor(divmod(int(heat.argmax()), size))
    assert (peak - torch.tensor([row, column])).abs().max() <= pools[0] * pools[1] // 2 + 1


def test_a_patch_is_the_hottest_whole_shape_and_dim_if_the_canvas_is_much_hotter():
    image, heat = torch.zeros(3, 11, 11), torch.zeros(11, 11)
    image[0, 2:4, 4:6], image[1, 8:10, 0:2] = 1, 1
    heat[3, 5], heat[8, 0] = 2, 1
    assert torch.equal(hottest_shape(image, heat, 2), image[:, 2:4, 4:6])
    heat[0, 0] = 5
    assert torch.equal(hottest_shape(image, heat, 2), DIMMED * image[:, 2:4, 4:6])


def corpus(texts, max_length, prompt=None):
    return TokenizedTexts(texts, TextEncoder(word_piece_tokenizer(), max_length, prompt, True))


def test_tokens_map_to_whole_words_and_a_typed_special_token_is_text():
    texts = corpus(["Unbelievable café, - [SEP]", "很好 film"], 32, "topic: {text}")
    text = texts.with_words(0)
    assert text.words == ["Unbelievable", "café,", "-", "[SEP]"]
    assert text.links.tolist() == [[3, 4, 5, 6, 8, 10], [0, 0, 0, 1, 2, 3]]
    assert texts.batch(T([0])).inputs.tolist() == [[2, 4, 5, 6, 7, 8, 13, 10, 17, 14, 16, 15, 3]]
    assert texts.with_words(1).words == ["很好", "film"]


def test_words_past_the_limit_are_left_out():
    texts = corpus(["a film a film a film"], 5)
    assert texts.with_words(0).words == ["a", "film", "a"]
    assert texts.batch(T([0])).inputs.tolist() == [[2, 12, 9, 12, 3]]


def test_a_word_takes_its_best_token_and_special_tokens_set_no_scale():
    text = Encoded(None, ["a", "b", "c"], T([[1, 2, 3, 4], [0, 0, 1, 2]]), False)
    assert scaled_word_scores(T([[99.0, 2, 6, 2, 4, -99]]), text).tolist() == [[1, 0, 0.5]]


def test_a_model_may_override_the_relevance_rule():
    class Own(Lookup):
        def relevance(self, example, targets):
            return T([[0.0, 1, 0, 0, 0, 3, 0]] * len(targets.directions))

    found = causal_importance(Own({"a": [1.0, 0, 0, 0]}), Axes(torch.eye(4)), TEXTS, 0)
    assert found.scores == approx([1 / 3, 0, 1])


class Lookup(SplitModel):
    """Each token's activation is a row of a table."""

    def __init__(self, rows):
        super().__init__()
        tokenizer = word_piece_tokenizer()
        self.table = torch.zeros(tokenizer.get_vocab_size(), 4)
        for token, row in rows.items():
            self.table[tokenizer.token_to_id(token)] = T(row)

    def phi(self, batch):
        return Hidden(self.table[batch.inputs], batch.mask)


LOOKUP = Lookup({"a": [4.0, 0, 0, 1], "##able": [2.0, 3, 0, 0], "film": [0.0, 0, 2, 0]})
TEXTS = corpus(["a unbelievable film", "Film! a film", "", "cafe"], 9)


def test_ci_mixes_the_top_three_concepts():
    found = causal_importance(LOOKUP, Axes(torch.eye(4)), TEXTS, 0)
    assert (found.words, found.concepts) == (["a", "unbelievable", "film"], [0, 1, 2])
    assert found.scores == approx([4 / 9, (4 * 0.5 + 3) / 9, 2 / 9])


def test_a_negative_score_is_attributed_to_the_words_that_lower_it():
    model = Lookup({"a": [-5.0, 0, 0, 0]})
    model.table[:, 0] -= 1
    assert causal_importance(model, Axes(torch.eye(4)), TEXTS, 0).scores == [1, 0, 0]


def test_a_text_with_no_words_or_no_concept_gets_no_scores():
    assert causal_importance(LOOKUP, Axes(torch.eye(4)), TEXTS, 2).scores == []
    assert causal_importance(LOOKUP, Axes(torch.eye(4)), TEXTS, 3).scores == [0]


def test_keywords_add_up_over_texts_and_skip_stop_words():
    found = traced_keywords(LOOKUP, Axes(torch.eye(4)), TEXTS, {0: [0], 2: [0, 1], 3: []}, {"a"})
    assert found == {0: {"unbelievable": 0.5}, 2: {"film": 2}, 3: {}}


def test_top_activating_rows_exclude_rows_without_the_concept():
    data = activations([T([[1.0, 0]]), T([[0.0, 0], [3, 0]]), T([[2.0, 1]])], SumHead(torch.eye(2)))
    assert top_activating_rows(Axes(torch.eye(2)), data, 2) == {0: [1, 2], 1: [2]}


@pytest.mark.parametrize(("name", "layer"), TEXT_SITES)
def test_a_text_gets_the_same_scores_alone_as_among_longer_ones(name, layer, device):
    classifier, frame = untrained(name)
    model = classifier.split(layer).on(Hardware(device)).eval()
    concepts, together = Axes(torch.eye(32, device=device)), classifier.inputs(frame)
    row = int(together.lengths.argmin())
    alone = causal_importance(model, concepts, classifier.inputs(frame[row : row + 1]), 0)
    assert alone.words == frame["text"][row].split()
    assert max(alone.scores) > 0
    assert causal_importance(model, concepts, together, row).scores == approx(alone.scores)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "layer"), TEXT_SITES[:3])
def test_a_trained_classifiers_relevance_falls_on_the_planted_words(name, layer, tmp_path):
    classifier, _ = untrained(name)
    splits = generate(SMOKE.dataset_settings("planted_news"), 0)
    classifier.create(splits["train"])
    model, rows = classifier.split(layer), splits["train"]
    schedule = Schedule(**classifier.settings["schedule"])
    train(model, classifier.inputs(rows), labels_of(rows), schedule, 0)
    test = splits["test"][:50]
    texts, labels = classifier.inputs(test), labels_of(test)
    values = collect(model, texts, tmp_path / "test").batch(torch.arange(50)).values[:, 0]
    classes = Axes(
        torch.stack([values[labels == one].mean(0) - values.mean(0) for one in range(4)])
    )
    hits = 0
    for row, planted in enumerate(test["topic_positions"]):
        (best, *_) = traced_keywords(model, classes, texts, {int(labels[row]): [row]}).popitem()[1]
        hits += best in [test["text"][row].split()[place] for place in planted]
    # About a fifth of the words are planted.
    assert hits >= 25
