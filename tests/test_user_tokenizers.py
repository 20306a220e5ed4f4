"""Texts reach the model as the user's own tokenizer gives them."""

import string

import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn
from transformers.models.bert.tokenization_bert_legacy import BertTokenizerLegacy

from causalconcept import Explainer
from causalconcept.models.cautions import UNKNOWN
from causalconcept.models.loading import load_predictor
from causalconcept.models.setup import Setup
from causalconcept.models.tokenization import UserEncoder, UserTokenizer
from causalconcept.shortcuts.inputs import shuffled_rows
from tests.reference_outputs import PAIRS, SHORT, WORDS, assert_gives, fit, own, probabilities
from tests.tiny_models import TEXTS, family, network, tokenizer

ODD = ["Superb, CAFÉ-stories ☃ fine ", "  weak\tremakes[SEP] 很好 ☃☃ stories"]


@pytest.fixture(scope="module")
def slow_and_fast(tmp_path_factory):
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", ",", "-", "cafe", "##s", "很", "好"]
    pieces += sorted({*" ".join(TEXTS).split(), "stor", "##ies", "fine"} - set(pieces))
    file = tmp_path_factory.mktemp("vocabulary") / "vocab.txt"
    file.write_text("\n".join(pieces), encoding="utf-8")
    slow = BertTokenizerLegacy(str(file))
    slow.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    return slow, hf.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})


@pytest.mark.parametrize("max_length", [64, 7])
def test_a_slow_tokenizer_links_tokens_to_words_as_its_fast_twin_does(slow_and_fast, max_length):
    texts = [(text,) for text in ODD + SHORT] + ([tuple(ODD)] if max_length == 64 else [])
    encoders = (UserEncoder(UserTokenizer(own, {}), max_length, None) for own in slow_and_fast)
    for slow, fast in zip(*(encoder(texts) for encoder in encoders), strict=True):
        assert (slow.words, slow.cut) == (fast.words, fast.cut)
        assert slow.by_terms().words == fast.by_terms().words
        assert torch.equal(slow.tokens, fast.tokens) and torch.equal(slow.links, fast.links)


def test_a_slow_tokenizer_has_parity_after_load_too(slow_and_fast, tmp_path):
    model, (words, _) = network("bert"), slow_and_fast
    fit(model, PAIRS, tokenizer=words, max_length=16).save(tmp_path)
    found = Explainer.load(tmp_path, model, tokenizer=words).explain(PAIRS)
    assert_gives(found, own(model, PAIRS, words, truncation=True, max_length=16))
    assert found.cut


def test_each_byte_of_a_byte_tokenizer_goes_with_its_word():
    (encoded,) = UserEncoder(UserTokenizer(hf.ByT5Tokenizer(), {}), 64, None)([("né ☃ ok",)])
    assert encoded.words == ["né", "☃", "ok"]
    assert encoded.links.tolist() == [[0, 1, 2, 4, 5, 6, 8, 9], [0, 0, 0, 1, 1, 1, 2, 2]]


@pytest.mark.slow
def test_a_byte_tokenizer_has_parity():
    model, words = (
        family("t5", decoder_start_token_id=0, eos_token_id=1, pad_token_id=0),
        hf.ByT5Tokenizer(),
    )
    assert_gives(fit(model, tokenizer=words).explanations, own(model, SHORT, words))


def test_a_tokenizer_that_changes_texts_in_python_is_called_itself():
    class Tidying(hf.PreTrainedTokenizerFast):
        def __call__(self, text, *more, **options):
            return super().__call__(text.lower(), *more, **options)

    model, words = network("bert"), Tidying(tokenizer_object=WORDS.backend_tokenizer)
    texts = [text.upper() if row % 2 else text for row, text in enumerate(SHORT)]
    found = fit(model, texts, tokenizer=words).explanations
    assert_gives(found, own(model))
    assert found[1].words == texts[1].split()


@pytest.mark.slow
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("texts", [[f"{text} " for text in SHORT], PAIRS], ids=["single", "pairs"])
def test_a_long_text_is_truncated_as_by_its_tokenizer(texts, side):
    model, words = network("bert"), tokenizer()
    words.truncation_side = side
    found = fit(model, texts, tokenizer=words, max_length=8).explanations
    options = {"truncation": True, "max_length": 8, "return_token_type_ids": True}
    assert_gives(found, own(model, texts, words, **options))
    if texts is not PAIRS:
        every = SHORT[6].split()
        assert found[6].cut
        assert found[6].words == (every[-5:] if side == "left" else every[:6])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert", "xlnet", "gpt2"])
@pytest.mark.parametrize("given", [["token_type_ids"], []])
def test_token_types_are_passed_if_the_tokenizer_is_told_to_give_them(name, given):
    names = ["input_ids", "attention_mask", *given]
    words = hf.PreTrainedTokenizerFast(
        tokenizer_object=WORDS.backend_tokenizer, model_input_names=names
    )
    model = family(name)
    assert_gives(fit(model, PAIRS, tokenizer=words).explanations, own(model, PAIRS, words))


def test_special_tokens_are_split_if_the_tokenizer_does_so():
    model, words, texts = network("bert"), tokenizer(), [*SHORT, "weak [SEP] fine"]
    words.split_special_tokens = True
    assert_gives(fit(model, texts, tokenizer=words).explanations, own(model, texts, words))


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.out = nn.Embedding(600, 16), nn.Linear(16, 2)

    def forward(self, ids, mask):
        weights = mask * torch.linspace(0, 1, 12)
        return self.out((self.embedding(ids) * weights[..., None]).sum(1))


@pytest.mark.parametrize("direction", ["left", "right"])
def test_a_bare_tokenizers_fixed_padding_comes_with_its_mask_and_stays(direction):
    model, words = Masked().requires_grad_(False), tokenizer().backend_tokenizer
    words.enable_padding(length=12, pad_id=1, direction=direction)
    words.enable_truncation(12)
    before, texts = words.to_str(), [*SHORT, "superb " * 20]
    found = probabilities(fit(model, texts, tokenizer=words, layer="embedding").explanations)
    assert words.to_str() == before
    rows = torch.tensor([[row.ids, row.attention_mask] for row in words.encode_batch(texts)])
    torch.testing.assert_close(found, model(*rows.unbind(1)).softmax(1), atol=1e-4, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["slow", "fast", "unigram"])
def test_out_of_vocabulary_texts_give_a_warning(kind, slow_and_fast, recwarn):
    words = slow_and_fast[kind == "fast"]
    if kind == "unigram":
        # It gives one token for any run of unknown characters, and a known one for each space.
        pieces = [(piece, -1.0) for piece in ["?", "▁", *string.ascii_lowercase]]
        words = Tokenizer(models.Unigram(pieces, 0))
        words.pre_tokenizer = pre_tokenizers.Metaspace()
    model, foreign = network("bert"), [f"очень плохо {text.split()[1]}" for text in TEXTS[:60]]
    options = {"tokenizer": words, "max_length": 20}
    explainer = fit(model, [*SHORT, *foreign[:5]], **options)
    assert not recwarn and UNKNOWN not in explainer.cautions
    with pytest.warns(UserWarning, match="unknown to the tokenizer"):
        explainer.explain(foreign)
    with pytest.warns(UserWarning, match="unknown to the tokenizer"):
        assert UNKNOWN in fit(model, foreign, **options).cautions
    with pytest.warns(UserWarning, match="unknown to the tokenizer"):
        load_predictor(model, shuffled_rows([(foreign[0],)], 0), Setup(), words, "cpu")
