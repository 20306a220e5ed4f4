"""Prompted models: special tokens, read positions, label tokens, and the parity check on them."""

from dataclasses import replace
from functools import cache

import pytest
import torch
import transformers as hf

from causalconcept import InputError
from causalconcept.models import label_words
from causalconcept.models.loading import load_predictor
from causalconcept.models.setup import Setup
from causalconcept.shortcuts import inputs, trainable
from causalconcept.socrat.text_generator import TextGenerator
from causalconcept.text import tokens
from tests.reference_outputs import PAIRS, SHORT, assert_gives, fit
from tests.tiny_models import family, network, spelling_tokenizer

LABEL_WORDS = ("awful", "superb")
BOS, EOS = 0, 2
BOTH = "[CLS] $A [SEP]"
spelling = cache(spelling_tokenizer)


def plain(words, text):
    return words.encode(text, add_special_tokens=False)


@torch.no_grad()
def odds(model, words, rows, start="Ġ", place=lambda ids: -1, decoded=None):
    """The label words' probabilities for each row of ids. Their tokens begin with `start`."""
    columns = [words.get_vocab()[start + word] for word in LABEL_WORDS]
    more = {"decoder_input_ids": torch.tensor([decoded])} if decoded else {}
    logits = [model(torch.tensor([ids]), **more).logits[0, place(ids), columns] for ids in rows]
    return torch.stack(logits).softmax(1)


def explained(model, words, prompt, texts=SHORT, **options):
    options = {"label_words": LABEL_WORDS} | options
    return fit(model, texts, tokenizer=words, prompt=prompt, **options).explanations


def loaded(model, words, prompt, texts=SHORT, **settings):
    """As `probe` and `repair` take a model."""
    parts = [text if isinstance(text, tuple) else (text,) for text in texts]
    setup = Setup(None, pair=len(parts[0]) == 2, prompt=prompt, label_words=LABEL_WORDS)
    rows = inputs.shuffled_rows(parts, 0)
    return load_predictor(model, rows, replace(setup, **settings), words, "cpu"), parts


def assert_predicts(model, words, prompt, wanted, texts=SHORT, **settings):
    predictor, parts = loaded(model, words, prompt, texts, **settings)
    assert wanted.std(0).max() > 1e-3
    torch.testing.assert_close(predictor(parts).probabilities, wanted, atol=1e-4, rtol=0)
    return predictor


@pytest.mark.parametrize("template", ["[CLS] $A", BOTH])
@pytest.mark.parametrize("start", ["", "[TURN]", "[CLS]", "[CLS][TURN]"])
def test_a_decoder_gets_one_bos_token_and_no_added_eos_token(template, start):
    model, words = network("llama_lm"), spelling("bytes", template)
    rows = [[BOS, *plain(words, f"{start.removeprefix('[CLS]')}{text} view")] for text in SHORT]
    assert_predicts(model, words, start + "{text} view", odds(model, words, rows))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bytes", "pieces"])
@pytest.mark.parametrize(
    ("ending", "spaced"),
    [
        *((end, False) for end in (' "', ' {"view":"', " ('", " [", " “", " **", " view=")),
        *((end, False) for end in ("\n", "\n\n", " <view>", "[TURN]", "：", " `")),
        *((end, True) for end in ("", ":", ": ", ' " ', "\n ", ' "a."', " (a)", " **a:**", " ->")),
    ],
)
def test_the_label_token_is_the_one_that_follows_the_prompt(kind, ending, spaced):
    model, words = network("llama_lm"), spelling(kind)
    rows = [words.encode(f"{text}{ending}".rstrip(" ")) for text in SHORT[:6]]
    wanted = odds(model, words, rows, {"bytes": "Ġ", "pieces": "▁"}[kind] * spaced)
    assert_predicts(model, words, "{text}" + ending, wanted, SHORT[:6])


def test_left_padding_literal_special_tokens_and_braces_change_nothing():
    model, words = network("gpt2_lm"), spelling_tokenizer("bytes", BOTH)
    words.padding_side = "left"
    texts = [*SHORT, "[CLS] fine [SEP]", "[PAD]", "weak {text} {0}"]
    rows = [words.encode(f"{text} view")[:-1] for text in texts]
    assert_gives(explained(model, words, "{text} view", texts), odds(model, words, rows))


def test_a_slow_tokenizers_added_eos_token_goes_too():
    model, words = network("llama_lm"), hf.ByT5Tokenizer()
    found = explained(model, words, "{text}:", [text[:40] for text in SHORT])
    rows = [plain(words, f"{text[:40]}: ") for text in SHORT]
    logits = [model(torch.tensor([ids])).logits[0, -1, plain(words, "as")] for ids in rows]
    assert_gives(found, torch.stack(logits).softmax(1).detach())


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_long_text_is_truncated_on_its_tokenizers_side_and_the_prompt_stays(side):
    model, words = network("llama_lm"), spelling_tokenizer("bytes", BOTH)
    words.truncation_side = side
    start, end = words.encode("a")[:-1], plain(words, " view")
    texts = [plain(words, f" {text}") for text in SHORT]
    rows = [start + (ids[-5:] if side == "left" else ids[:5]) + end for ids in texts]
    found = explained(model, words, "a {text} view", max_length=len(start + end) + 5)
    assert_gives(found, odds(model, words, rows))
    kept = SHORT[6].split()[-len(found[6].words) :] if side == "left" else SHORT[6].split()[:5]
    assert found[6].cut and found[6].words == kept


@pytest.mark.parametrize("prompt", ["{text} view", "[TURN]{text} view", "{text} view[SEP]"])
def test_an_encoder_decoder_keeps_one_eos_token(prompt):
    model, words = network("t5"), spelling("bytes", "$A [SEP]")
    rows = [[*plain(words, prompt.removesuffix("[SEP]").format(text=text)), EOS] for text in SHORT]
    assert_predicts(model, words, prompt, odds(model, words, rows, "", decoded=[1]))


def test_t5_is_read_after_its_sentinel():
    model, words = network("t5"), spelling("pieces", "$A [SEP]")
    rows = [words.encode(f"{text} <extra_id_0>.") for text in SHORT]
    wanted = odds(model, words, rows, "▁", decoded=[1, words.get_vocab()["<extra_id_0>"]])
    assert_predicts(model, words, "{text} <extra_id_0>.", wanted)


@pytest.mark.parametrize("forced", [None, 9])
def test_bart_is_read_after_the_token_that_it_writes_first(forced):
    model, words = family("bart", hf.AutoModelForSeq2SeqLM), spelling("bytes", BOTH)
    model.generation_config.forced_bos_token_id = forced
    wanted = odds(model, words, map(words.encode, SHORT), "", decoded=[EOS, forced or BOS])
    assert_predicts(model, words, "{text}", wanted)


@pytest.mark.parametrize("prompt", ["[TURN]{text}", "[CLS][TURN]{text}", "[CLS][TURN]{text}[SEP]"])
def test_a_prompted_classifier_gets_each_special_token_once(prompt):
    model, words = network("bert").requires_grad_(False), spelling("bytes", BOTH)
    logits = [model(torch.tensor([words.encode(f"[TURN]{text}")])).logits for text in SHORT]
    assert_predicts(model, words, prompt, torch.cat(logits).softmax(1), label_words=None)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert", "distilbert", "roberta", "deberta-v2", "mobilebert"])
def test_a_masked_model_is_read_at_its_mask_from_a_folder_too(name, tmp_path):
    sizes = {"embedding_size": 16, "intra_bottleneck_size": 16, "true_hidden_size": 16}
    sizes = sizes | {"normalization_type": "layer_norm"} if name == "mobilebert" else {}
    model, words = family(name, hf.AutoModelForMaskedLM, **sizes), spelling("bytes", BOTH)
    for part in (model, words):
        part.save_pretrained(tmp_path)
    texts = [*SHORT, "[MASK] fine [MASK]"]
    rows = [words.encode(f"{text} was [MASK].") for text in texts]
    wanted = odds(model, words, rows, place=lambda ids: -3)
    assert_gives(explained(tmp_path, None, "{text} was [MASK].", texts), wanted)


def test_the_prompts_mask_is_used_in_inference_and_training_despite_literal_masks():
    model, words = network("bert_lm"), spelling("bytes", BOTH)
    pairs = [*PAIRS, ("a [MASK] b", "[MASK] c")]
    rows = [words.encode(f'{first} "[MASK]" {second}') for first, second in pairs]
    quote, mask = plain(words, '"[MASK]')

    def place(ids):
        return list(zip([None, *ids], ids, strict=False)).index((quote, mask))

    wanted = odds(model, words, rows, "", place)
    predictor = assert_predicts(model, words, '{text} "[MASK]" {text_pair}', wanted, pairs)
    trained = trainable.trainable_copy(predictor)(tokens.batch_of(predictor.encoder(pairs)))
    torch.testing.assert_close(trained.softmax(1), wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("kind", "prompt", "words", "message"),
    [
        ("bert_lm", "{text} was", LABEL_WORDS, r"put \[MASK\] in the prompt once"),
        ("bert_lm", "[MASK] {text} [MASK]", LABEL_WORDS, "in the prompt once"),
        ("bert_lm", "{text} [MASK]", ("awful", "superbly"), "'superbly' has several tokens"),
        ("t5", "{text} [MASK]", LABEL_WORDS, "not at a mask"),
        ("llama_lm", "{text}\n", ("awful", "☃"), "'☃' is unknown"),
    ],
)
def test_a_prompt_that_cannot_be_read_is_refused(kind, prompt, words, message):
    with pytest.raises(InputError, match=message):
        loaded(network(kind), spelling("pieces"), prompt, label_words=words)


def a_spaced_word(tokenizer, before, word):
    return tokenizer.encode(f" {word}", add_special_tokens=False).ids


@pytest.mark.parametrize(
    ("kind", "prompt", "owner", "name", "fault"),
    [
        ("llama_lm", "{text} view", tokens, "surplus_tokens", lambda *_: (0, 0)),
        ("llama_lm", "[TURN]{text} view", tokens, "surplus_tokens", lambda *_: (1, 1)),
        ("llama_lm", "[CLS]{text} view", tokens, "surplus_tokens", lambda *_: (0, 1)),
        ("t5", "{text} view", tokens, "surplus_tokens", lambda *_: (0, 1)),
        ("llama_lm", '{text} "', label_words, "_spelling", a_spaced_word),
        ("bert_lm", "{text} [MASK].", tokens.TextEncoder, "_prompts_mask", lambda *_: 1),
        ("bert_lm", "{text} [MASK].", tokens, "PROMPT_MASK_TYPE", 0),
    ],
    ids=["eos", "no bos", "two bos", "no eos", "label token", "marked position", "read position"],
)
def test_the_parity_check_catches_an_injected_bug(kind, prompt, owner, name, fault, monkeypatch):
    model, words = network(kind), spelling("bytes", BOTH)
    loaded(model, words, prompt)
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(InputError, match="probabilities differ by"):
        loaded(model, words, prompt)


@pytest.mark.parametrize("start", ["", "[CLS]"])
def test_socrats_generator_continues_the_text_and_not_an_added_eos_token(start, tmp_path):
    model, words = network("llama_lm"), spelling("bytes", BOTH)
    for part in (model, words):
        part.save_pretrained(tmp_path)
    rows = [torch.tensor([words.encode(text)[:-1]]) for text in SHORT[:3]]
    written = [model.generate(ids, max_new_tokens=3)[0, ids.shape[1] :] for ids in rows]
    wanted = [text.strip() for text in words.batch_decode(written, skip_special_tokens=True)]
    assert TextGenerator(str(tmp_path), 3, "cpu")([start + text for text in SHORT[:3]]) == wanted


@pytest.mark.parametrize(
    ("ending", "space"),
    [
        *[(ending, "") for ending in ("Tag: #", "['food','", "<final-answer>", "__label__")],
        *[(ending, "") for ending in ("labels/", '<span class="x">', "it was—“", 'so:"')],
        *[(ending, " ") for ending in ('A 5" screen: "{text}"', "</review>", "It's 'fine.'")],
    ],
)
def test_a_label_word_joins_a_mark_that_opens_it(ending, space):
    assert label_words.space_before_answer(f"Read this. {ending}", []) == space
