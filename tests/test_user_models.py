"""Every kind of model that `Explainer` takes, against that model run on its own."""

import copy
from itertools import product

import pytest
import torch
from pytest import approx
from torch import nn
from torch.utils.flop_counter import FlopCounterMode
from transformers import GPT2ForSequenceClassification

from causalconcept import Explainer, InputError
from causalconcept.models.hooked import HookedHead
from causalconcept.models.label_words import label_tokens
from causalconcept.text.tokens import TextEncoder
from causalconcept.text.words import plain_word
from tests.tiny_models import CAUSES, NAMES, PROMPT, TEXTS, Bag, network, tokenizer

FEW = TEXTS[:24]
WRAPPING, BARE = tokenizer(), tokenizer(wraps=False)


def fit(model, texts=FEW, **options):
    options = {"tokenizer": WRAPPING, "n_concepts": 3, "device": "cpu"} | options
    return Explainer.fit(model, texts, **options)


def probabilities(explanations):
    return torch.tensor([list(one.probabilities.values()) for one in explanations])


@torch.no_grad()
def own_logits(model, words, *text):
    return model(**words(*text, return_tensors="pt")).logits[0]


@pytest.mark.slow
@pytest.mark.parametrize("layer", [None, 0, 2, 3])
@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "gpt2"])
def test_a_classifier_keeps_its_own_output_at_every_layer(kind, layer, device):
    model, words = network(kind), BARE if kind == "gpt2" else WRAPPING
    found = fit(model, tokenizer=words, layer=layer, device=device).explanations
    wanted = torch.stack([own_logits(model, words, text) for text in FEW]).softmax(1)
    torch.testing.assert_close(probabilities(found), wanted, atol=1e-4, rtol=0)
    assert [one.prediction for one in found] == [NAMES[best] for best in wanted.argmax(1)]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "left"), [("distilbert", 1), ("gpt2", 1), ("t5", 2)])
def test_the_blocks_below_the_split_are_not_run_again(kind, left):
    split = fit(network(kind), layer=2, **PROMPT if kind == "t5" else {})._wrapped.model
    blocks, ran = split.head.network.get_submodule(split.point.blocks), set()
    for number, block in enumerate(blocks):
        for part in block.modules():
            if part is not block:
                part.register_forward_hook(lambda *_, number=number: ran.add(number))
    split.head(split.phi(split.stand_in))
    assert len(ran) == left


def products(work):
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "gpt2"])
def test_the_last_block_skips_unused_tokens_and_keeps_the_gradient(kind):
    split = fit(network(kind), layer=2)._wrapped.model
    hidden, whole = split.phi(split.stand_in), HookedHead(split, None)
    whole.skip_blocks()
    values = hidden.values.requires_grad_()
    found, wanted = (head.logits(hidden.with_values(values)) for head in (split.head, whole))
    torch.testing.assert_close(found, wanted)
    torch.testing.assert_close(*(torch.autograd.grad(one[0, 1], values) for one in (found, wanted)))
    with torch.no_grad():
        share = products(lambda: split.head(hidden)) / products(lambda: whole(hidden))
    # GPT-2 is read at its last token.
    assert share == 1 if kind == "gpt2" else share < 0.6


def test_a_classifier_that_reads_a_second_token_too_keeps_the_fastest_route():
    model = network("bert")
    model.bert.pooler.register_forward_pre_hook(lambda _, given: given[0].cumsum(1)[:, 1:])
    assert fit(model, layer=2)._wrapped.model.route == 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["t5", "gpt2_lm", "llama_lm"])
def test_a_language_model_is_read_at_its_label_words(kind):
    model, words = network(kind), WRAPPING if kind == "t5" else BARE
    found = fit(model, tokenizer=words, layer=2, **PROMPT).explanations
    start = {"decoder_input_ids": torch.tensor([[1]])} if kind == "t5" else {}
    tokens = words.convert_tokens_to_ids(["Ġawful", "Ġsuperb"])
    for one in found[:4]:
        logits = model(**words(f"story {one.text} view", return_tensors="pt"), **start).logits
        wanted = logits[0, -1, tokens].softmax(0).tolist()
        assert one.probabilities == approx({"awful": wanted[0], "superb": wanted[1]}, abs=1e-4)
        assert one.words == one.text.split()


def test_a_pair_is_read_as_the_tokenizer_joins_it():
    model, pairs = network("bert"), list(zip(FEW, FEW[::-1], strict=True))
    explainer = fit(model, pairs)
    first = explainer.explanations[0]
    batch = WRAPPING(*pairs[0], return_tensors="pt", return_token_type_ids=True)
    assert list(first.probabilities.values()) == approx(
        model(**batch).logits[0].softmax(0).tolist(), abs=1e-4
    )
    assert (first.text, first.text_pair) == pairs[0]
    assert first.words == " ".join(pairs[0]).split()
    with pytest.raises(InputError, match="fitted on pairs"):
        explainer.explain(FEW)


def test_a_multi_label_model_predicts_a_list():
    names = dict(enumerate("abc"))
    model = network("bert", id2label=names, problem_type="multi_label_classification")
    found = fit(model, labels=["c, A"] * len(FEW)).explanations
    for one in found:
        wanted = own_logits(model, WRAPPING, one.text).sigmoid().tolist()
        assert list(one.probabilities.values()) == approx(wanted, abs=1e-4)
        assert one.prediction == [name for name in "abc" if one.probabilities[name] > 0.5]
        assert one.label == ["a", "c"]


@pytest.mark.parametrize("layer", ["embedding", "mix"])
def test_a_plain_module_is_split_at_a_named_layer_and_its_causes_are_found(layer):
    model = Bag(BARE.get_vocab())
    options = {"tokenizer": BARE.backend_tokenizer, "label_names": NAMES, "n_concepts": 2}
    explainer = fit(model, TEXTS[:80], layer=layer, **options)
    for concept in explainer.concepts:
        assert concept.keywords[0] in CAUSES[concept.pushes_toward]
    for one in explainer.explanations:
        wanted = model(torch.tensor([BARE(one.text).input_ids]))[0].softmax(0).tolist()
        assert list(one.probabilities.values()) == approx(wanted, abs=1e-4)
        assert one.words[one.scores.index(max(one.scores))] in CAUSES[one.prediction]


@pytest.mark.parametrize("options", [{}, {"layer": 9}, {"label_words": ["a", "b"]}])
def test_the_model_is_left_as_it_was_handed_in_even_after_an_error(options):
    model = network("gpt2").to(torch.bfloat16).train()
    model.score.weight.requires_grad_(False)

    def state():
        hooks = [
            (len(one._forward_hooks), len(one._forward_pre_hooks), one.training)
            for one in model.modules()
        ]
        weights = [
            (one.tolist(), one.dtype, one.requires_grad, one.grad) for one in model.parameters()
        ]
        return hooks, weights, copy.deepcopy(model.config.to_dict()), torch.get_rng_state().tolist()

    before = state()
    if options:
        with pytest.raises(InputError):
            fit(model, tokenizer=BARE, **options)
    else:
        fit(model, tokenizer=BARE).without([0])
    assert state() == before


@pytest.mark.slow
def test_an_untrained_head_is_warned_of(tmp_path):
    network("gpt2").transformer.save_pretrained(tmp_path)
    BARE.save_pretrained(tmp_path)
    fresh = network("bert")
    nn.init.zeros_(fresh.classifier.bias)
    loaded = GPT2ForSequenceClassification.from_pretrained(tmp_path)
    for model, words in ((tmp_path, None), (fresh, WRAPPING), (loaded, None)):
        with pytest.warns(UserWarning, match="head is untrained"):
            assert "untrained" in fit(model, tokenizer=words).cautions[0]
    optimiser = torch.optim.SGD(loaded.parameters(), 0.1)
    for text in FEW[:3]:
        loaded(**BARE(text, return_tensors="pt")).logits.sum().backward()
        optimiser.step()
    assert "untrained" not in fit(loaded, tokenizer=None).cautions[0]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("bert", {"layer": -1}, "from 0 to 3"),
        ("bert", {"layer": "bert.pooler.dens"}, "closest are bert.pooler.dense"),
        ("bert", {"layer": "bert.encoder.layer.1.intermediate"}, "depends on more than"),
        ("bert", {"layer": "bert.encoder.layer"}, "never calls"),
        ("roberta", {"max_length": 65}, "at most 64 tokens"),
        ("bert", {"max_length": 2}, "no room"),
        ("bert", {"label_names": ["a"]}, "2 classes"),
        ("bert", {"tokenizer": None}, "pass its tokenizer"),
        ("bert", {"tokenizer": str.split}, "fast Hugging Face tokenizer"),
        ("bert", {"device": "tpu"}, "no device 'tpu'"),
        ("bert", {"method": "magic"}, "knockout, reliance, causalconcept"),
        ("bert", {"n_concepts": 1}, "from 2 to 100"),
        ("bert", {"labels": [0]}, "24 texts and 1 labels"),
        ("bert", {"texts": "one text"}, "not a list"),
        ("bert", {"texts": [*FEW, 7]}, "Row 24 is of type int"),
        ("bert", {"texts": ["the same"] * 50}, "too few"),
        ("t5", {}, "give a prompt"),
        ("t5", {**PROMPT, "prompt": "nothing"}, "put {text} in it"),
        ("t5", {**PROMPT, "label_words": ["awful", "awful bad"]}, "same token"),
    ],
)
def test_what_cannot_be_explained_is_refused_with_its_cause(kind, options, message):
    with pytest.raises(InputError, match=message):
        fit(network(kind), **options)


def test_a_plain_module_needs_its_layer_named():
    with pytest.raises(InputError, match="such as embedding, mix, out"):
        fit(Bag(BARE.get_vocab()))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Café  naïve,\te\u0301", ["Café", "naïve,", "e\u0301"]),
        ("ok 👩‍👩‍👧 👍🏽!", ["ok", "👩‍👩‍👧", "👍🏽!"]),
        ("很好吃 abc", ["很好", "吃", "abc"]),
        ("อร่อยมาก", ["อร่อย", "มาก"]),
    ],
)
def test_words_keep_their_characters_and_each_has_a_token(text, words):
    (encoded,) = TextEncoder(WRAPPING.backend_tokenizer, 64)([(text,)])
    assert encoded.words == words
    assert set(encoded.links[1].tolist()) == set(range(len(words)))


def test_a_long_text_loses_its_end_and_the_prompt_stays():
    encoder = TextEncoder(BARE.backend_tokenizer, 4, PROMPT["prompt"])
    (encoded,) = encoder([("awful boring weak tedious",)])
    assert BARE.decode(encoded.tokens[:, 0]) == " story awful boring view"
    assert (encoded.words, encoded.cut) == (["awful", "boring"], True)
    assert encoded.links.tolist() == [[1, 2], [0, 1]]


def test_special_tokens_are_read_as_the_models_tokenizer_reads_them():
    (encoded,) = TextEncoder(WRAPPING.backend_tokenizer, 64)([("weak [SEP] fine",)])
    assert encoded.tokens[:, 0].tolist() == WRAPPING("weak [SEP] fine").input_ids
    (chat,) = TextEncoder(WRAPPING.backend_tokenizer, 64, "[CLS]{text}")([("fine",)])
    assert chat.tokens[:, 0].tolist().count(0) == 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["t5", "gpt2_lm"])
def test_label_words_with_a_common_prefix_are_read_where_they_differ(kind):
    model = network(kind)
    first = fit(model, tokenizer=BARE, prompt="{text} view ", label_words=["0", "1"]).explanations[
        0
    ]
    space, *digits = BARE.convert_tokens_to_ids(["Ġ", "0", "1"])
    ids = BARE(f"{first.text} view").input_ids
    inputs = {"input_ids": ids, "decoder_input_ids": [1, space]}
    inputs = inputs if kind == "t5" else {"input_ids": [*ids, space]}
    logits = model(**{key: torch.tensor([one]) for key, one in inputs.items()}).logits
    wanted = logits[0, -1, digits].softmax(0).tolist()
    assert list(first.probabilities.values()) == approx(wanted, abs=1e-4)


def test_a_label_word_after_a_line_break_has_no_space():
    lead, tokens = label_tokens(BARE.backend_tokenizer, ("0", "1"), "view\n")
    assert (lead, tokens) == ([], BARE.convert_tokens_to_ids(["0", "1"]))


@torch.no_grad()
@pytest.mark.parametrize("place", [0, 3])
def test_a_token_with_a_huge_activation_does_not_swamp_the_rest(place):
    model = network("gpt2")
    model.transformer.wpe.weight[place, 0] = 500
    explainer = fit(model, tokenizer=BARE)
    assert explainer._fit.scorer.mean.abs().max() < 5
    whole, fixed = (
        torch.stack([own_logits(one, BARE, text) for text in FEW]).softmax(1)
        for one in (model, explainer.without([0]))
    )
    assert (whole - fixed).abs().mean() == approx(explainer.concepts[0].effect.mean, abs=1e-4)


@pytest.mark.slow
@torch.no_grad()
@pytest.mark.parametrize("kind", ["gpt2_lm", "t5"])
@pytest.mark.parametrize("method", ["knockout", "reliance"])
def test_a_concept_is_erased_from_the_text_and_not_from_its_prompt(kind, method):
    model = network(kind)
    explainer = fit(model, tokenizer=BARE, layer=1, method=method, **PROMPT)
    words = [BARE(f" {word}").input_ids[0] for word in PROMPT["label_words"]]
    start = {"decoder_input_ids": torch.tensor([[1]])} if kind == "t5" else {}
    states, answers = [], []
    for one in (model, explainer.without([0])):
        block = one.encoder.block[1] if kind == "t5" else one.transformer.h[1]
        block.register_forward_pre_hook(lambda _, given: states.append(given[0][0]))
        inputs = [BARE(f"story {text} view", return_tensors="pt").input_ids for text in FEW]
        answers.append(torch.stack([one(ids, **start).logits[0, -1, words] for ids in inputs]))
    for ids, before, after, found in zip(
        inputs, states, states[len(FEW) :], explainer.explanations, strict=False
    ):
        changed = (before != after).any(1)
        assert not (changed[0] or changed[-1])
        words = BARE.decode(ids[0, changed]).split()
        if method == "reliance":
            assert words == found.words
        else:
            # A gate changes exactly the words at which it fires, of which four are listed.
            listed = [found.words[n] for own in found.concepts if own.id == 0 for n in own.words]
            assert {*listed} <= {*words} and len(listed) == min(4, len(words))
    assert any(
        (before != after).any() for before, after in zip(states, states[len(FEW) :], strict=False)
    )
    effect = (answers[0].softmax(1) - answers[1].softmax(1)).abs().mean()
    assert effect == approx(explainer.concepts[0].effect.mean, abs=1e-4)


def test_a_module_that_needs_a_length_gets_it_from_its_tokenizer_or_says_so():
    model, words = Bag(BARE.get_vocab()), tokenizer(wraps=False).backend_tokenizer
    model.embedding = nn.Sequential(model.embedding, nn.Conv1d(12, 12, 1))
    with pytest.raises(InputError, match="enable_padding"):
        fit(model, tokenizer=words, layer="embedding.0")
    words.enable_padding(length=12, pad_id=1)
    found = fit(model, ["fine", *FEW], tokenizer=words, layer="embedding.0").explanations
    wanted = model(torch.tensor([words.encode("fine").ids]))[0].softmax(0).tolist()
    assert list(found[0].probabilities.values()) == approx(wanted, abs=1e-5)


def test_a_keyword_keeps_its_last_vowel_sign():
    assert [plain_word(word) for word in ("अच्छा,", "Cafe\u0301!")] == ["अच्छा", "cafe\u0301"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["knockout", "reliance"])
def test_fewer_distinct_tokens_than_clusters_give_no_warning(method):
    texts = [" ".join(words) for words in product(["awful", "superb", "story"], repeat=3)]
    options = {"tokenizer": BARE, "layer": "embedding", "method": method, "n_concepts": 5}
    assert fit(Bag(BARE.get_vocab()), texts, **options).concepts
