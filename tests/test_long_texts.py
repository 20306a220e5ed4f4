"""Little of a huge text is tokenized, and the model still reads what truncation gives."""

import random
import string

import pytest
import transformers as hf

from causalconcept.models.tokenization import UserEncoder, UserTokenizer
from causalconcept.text.truncation import shortened
from tests.reference_outputs import SHORT, assert_gives, fit, own
from tests.tiny_models import TEXTS, network, spelling_tokenizer

SIZE = 100_000
PROSE = " ".join(TEXTS * 10)[:SIZE]
HUGE = {
    "prose": PROSE,
    "no spaces": PROSE.replace(" ", ""),
    "random": "".join(random.Random(0).choices(string.ascii_letters + ",", k=SIZE)),
    "one letter": "x" * (SIZE + 3),
    "long word inside": f"a fine {'x' * SIZE}, weak story",
    "spaces inside": f"a fine{' ' * SIZE}weak story",
    "chinese": "很好吃，不好" * (SIZE // 6),
}


def word_pieces():
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", ",", "很", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    pieces += sorted(set(PROSE.split()) - set(pieces))
    return hf.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})


@pytest.fixture(scope="module", params=["bytes", "pieces", "word pieces"])
def words(request):
    kind = request.param
    return word_pieces() if kind == "word pieces" else spelling_tokenizer(kind, "[CLS] $A [SEP]")


@pytest.mark.slow
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", HUGE)
def test_a_huge_text_gives_the_tokens_of_its_tokenizers_truncation(words, name, side):
    words.truncation_side, text = side, HUGE[name]
    encoder = UserEncoder(UserTokenizer(words, {}), 32, None)
    for parts in ((text,), ("a fine story", text)):
        (encoded,) = encoder([parts])
        wanted = words(*parts, truncation=True, max_length=32).input_ids
        assert encoded.tokens[:, 0].tolist() == wanted
        assert sum(map(len, encoded.words)) < SIZE / 20


@pytest.mark.parametrize("name", ["prose", "random", "one letter"])
def test_a_huge_text_in_a_prompt_keeps_the_tokens_that_it_has_there(words, name):
    words.truncation_side = "left"
    encoder = UserEncoder(UserTokenizer(words, {}), 32, "a {text} view")
    text = f"{PROSE[:500]} {HUGE[name]}"
    whole = words.encode(f"a {text} view")
    found = encoder([(text,)])[0].tokens[:, 0].tolist()
    # The prompt's space may be a token of its own.
    assert (found[:2], found[3:]) == (whole[:2], whole[-29:])


@pytest.mark.slow
@pytest.mark.parametrize("max_length", [32, 33])
@pytest.mark.parametrize("sizes", [(SIZE, 700), (3000, 9000), (9000, 3000), (5000, 5000)])
def test_the_longer_of_two_long_texts_keeps_the_odd_token(words, sizes, max_length):
    parts = tuple(PROSE[:size] for size in sizes)
    (encoded,) = UserEncoder(UserTokenizer(words, {}), max_length, None)([parts])
    wanted = words(*parts, truncation=True, max_length=max_length).input_ids
    assert encoded.tokens[:, 0].tolist() == wanted


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", ["prose", "no spaces", "random", "chinese"])
def test_little_of_a_huge_text_is_tokenized(words, name, side):
    asked = []

    def tokenize(text):
        asked.append(len(text))
        return words.encode(text, add_special_tokens=False)

    assert len(shortened(HUGE[name], 16, tokenize, side)) + sum(asked) < SIZE / 3


@pytest.mark.slow
@pytest.mark.parametrize("side", ["left", "right"])
def test_an_explainer_and_its_parity_check_tokenize_little_of_a_huge_text(side):
    asked = []

    class Counting(hf.PreTrainedTokenizerFast):
        def __call__(self, *parts, **options):
            asked.append(sum(map(len, parts)))
            return super().__call__(*parts, **options)

    model, texts = network("bert"), [*SHORT, PROSE, HUGE["long word inside"]]
    words = Counting(tokenizer_object=word_pieces().backend_tokenizer, truncation_side=side)
    found = fit(model, texts, tokenizer=words, max_length=16).explanations
    assert max(asked) < SIZE / 10
    assert_gives(found, own(model, texts, words, truncation=True, max_length=16))
    assert [text.cut for text in found[-2:]] == [True, False]
