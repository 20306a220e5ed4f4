"""Segmenting texts into words and keywords, and aligning tokens with them."""

from unicodedata import category

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from causalconcept import Explainer
from causalconcept.attribution.keywords import keyword_form
from causalconcept.text.segmentation import term_spans, word_spans
from causalconcept.text.tokens import TextEncoder
from tests import tiny_models


def words_of(text):
    return [text[start:end] for start, end in word_spans(text)]


@pytest.mark.parametrize(
    "wanted",
    [
        "ร้าน|นี้|อาหาร|อร่อย| แต่|บริการ|ช้า|!",
        "餐厅|的|菜|好吃|，|但是|服务|不好|！！",
        "「|この|映画|は|とても|面白|かっ|た|です|」、|コーヒー|を|飲ん|だ|。",
        "ພາສາ|ລາວ|ງ່າຍ|ຫຼາຍ",
        "ខ្ញុំ|ស្រលាញ់|អ្នក",
        "ខ្ញុំ\u200b|ស្រលាញ់\u200b|អ្នក",
        "ကျွန်တော်|ကျောင်း|သွား|မယ်|။",
        "👩‍👩‍👧|好吃|👍🏽🇹🇭|餐厅|1️⃣|服务",
        "请|发|e-mail|，|iPhone15|的|价格|是|3.5|元",
        "ｶﾞｯｺｳ|に|行く| ケ\u3099ーム|を| 葛\U000e0100",
        "The| soup| was| best.would| 맛있어요| अच्छा,| (e\u0301)",
    ],
)
def test_each_script_is_segmented_into_its_words(wanted):
    assert words_of(wanted.replace("|", "")) == wanted.replace(" ", "").split("|")


SEQUENCES = ["👩‍👩‍👧", "👍🏽", "🇯🇵", "1️⃣", "❤️", "㊗️"]
PIECES = [*"กน้ำีเ็ๆລ່າខ្ញុំကျော်း好𠮷かっんーｶﾞ\u3099\u0301\ufe0f\u200ba3.，", *SEQUENCES]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12))
def test_segmentation_loses_no_character_and_splits_no_grapheme(pieces):
    words = words_of("".join(pieces))
    assert "".join(words) == "".join(pieces) and all(words)
    assert not [word for word in words[1:] if category(word[0])[0] == "M"]
    for emoji in SEQUENCES:
        assert sum(word.count(emoji) for word in words) == pieces.count(emoji)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "best.would Good,but so.I it...was ok!The",
            "best . would good , but so . i it ... was ok ! the",
        ),
        (
            "fine.<br /><br />It and/or slow—cold a--b",
            "fine .< br />< br /> it and / or slow — cold a -- b",
        ),
        ("food(cold) 5.Great хорошо.но जी।अच्छा", "food ( cold ) 5 . great хорошо . но जी । अच्छा"),
        ("don't l’eau e-mail AT&T f**k snake_case", "don't l’eau e-mail at&t f**k snake_case"),
        ("U.S. e.g., Ph.D. n/a U.S.'s U.S.Army", "u.s . e.g ., ph.d . n/a u.s.'s u.s . army"),
        ("3.5 $1,000 10:30 9/10 v2.0.1 3.5/5.Nice", "3.5 $ 1,000 10:30 9/10 v2.0.1 3.5/5 . nice"),
        ("amazon.com, a.b@c.de https://a.b/c?d", "amazon.com , a.b@c.de https://a.b/c?d"),
        ("good👍🏽bad ❤️❤️ $ :)", "good 👍🏽 bad ❤️ ❤️ $ :)"),
        ("می\u200cخواهم Cafe\u0301! ร้านนี้ดี", "می\u200cخواهم cafe\u0301 ! ร้าน นี้ ดี"),
    ],
)
def test_keywords_are_words_and_marks(text, wanted):
    terms = [text[start:end] for start, end in term_spans(text, word_spans(text))]
    assert "".join(terms) == "".join(text.split())
    assert list(map(keyword_form, terms)) == wanted.split()


def test_a_keyword_has_only_its_own_tokens_score():
    """Each cause is glued to a word that never stands alone, and that moves nothing."""
    causes = set().union(*tiny_models.CAUSES.values())
    texts = [
        " ".join(f"{word}.zq" if word in causes else word for word in text.split())
        for text in tiny_models.TEXTS[:80]
    ]
    tokenizer = tiny_models.tokenizer(wraps=False)
    model = tiny_models.Bag(tokenizer.get_vocab())
    explainer = Explainer.fit(model, texts, tokenizer=tokenizer, layer="embedding", n_concepts=4)
    keywords = explainer.concepts[0].keywords
    assert set(keywords[:3]) <= causes and "zq" not in keywords
    assert [found.words for found in explainer.explanations] == [text.split() for text in texts]


TEXT = "Ünï İyi ﬁne Cafe\u0301 ｇｏｏｄ… ½ (so\xadft) 👍🏽 好吃 อร่อย"
STRIPPING = [normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]
KINDS = {
    "word_piece": (normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer(), None),
    "stripping": (normalizers.Sequence(STRIPPING), pre_tokenizers.Whitespace(), None),
    "sentence_piece": (normalizers.NFKC(), pre_tokenizers.Metaspace(), None),
    "bytes": (None, pre_tokenizers.ByteLevel(add_prefix_space=False), None),
    "prefixed_bytes": (None, pre_tokenizers.ByteLevel(add_prefix_space=True), None),
    "trimmed_bytes": (None, pre_tokenizers.ByteLevel(False), processors.ByteLevel(False, True)),
}


def spelling_tokenizer(kind):
    """Without merges, so that a word has the same tokens wherever it stands."""
    made = Tokenizer(models.BPE())
    made.normalizer, made.pre_tokenizer, made.post_processor = KINDS[kind]
    made.train_from_iterator([f"{TEXT}\n:"], trainers.BpeTrainer(vocab_size=1, show_progress=False))
    return made


def tokens_by_word(encoder, text):
    (encoded,) = encoder([(text,)])
    tokens, words = encoded.links
    ids = encoded.tokens[tokens, 0]
    return [(word, ids[words == place].tolist()) for place, word in enumerate(encoded.words)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("prompt", [None, "ne: {text} so:"])
def test_a_word_keeps_its_tokens_whatever_spaces_and_normalising_surround_it(kind, prompt):
    tokenizer = spelling_tokenizer(kind)
    alone = [tokens_by_word(TextEncoder(tokenizer, 200), word)[0] for word in TEXT.split()]
    assert all(tokens for _, tokens in alone)
    encoder = TextEncoder(tokenizer, 200, prompt)
    for text in (TEXT, f"{TEXT} ", f" {TEXT}", f"  {TEXT} \n", TEXT.replace(" ", "  ")):
        assert tokens_by_word(encoder, text) == alone


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_text_with_a_trailing_space_is_truncated_as_by_its_tokenizer(kind):
    tokenizer = spelling_tokenizer(kind)
    (encoded,) = TextEncoder(tokenizer, 6)([(f"{TEXT} ",)])
    assert encoded.tokens[:, 0].tolist() == tokenizer.encode(TEXT).ids[:6]
    assert encoded.words == ["Ünï", "İyi"][: len(encoded.words)]


def test_both_texts_of_a_pair_have_their_terms():
    (encoded,) = TextEncoder(spelling_tokenizer("word_piece"), 64)([("so.ne", "good…if")])
    assert encoded.words == ["so.ne", "good…if"]
    assert encoded.by_terms().words == ["so", ".", "ne", "good", "…", "if"]
    assert encoded.term_words().tolist() == [0, 0, 0, 1, 1, 1]


def test_a_corpus_keeps_the_words_that_its_rationales_index():
    text = "best.would อร่อยมาก 好吃的菜"
    (encoded,) = TextEncoder(spelling_tokenizer("bytes"), 200, as_corpus=True)([(text,)])
    assert encoded.by_terms().words == encoded.words == text.split()
