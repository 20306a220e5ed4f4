"""A whole-word tokenizer for the models that are trained from scratch."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
SPECIAL_IDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}


def build_tokenizer(texts: Iterable[str], size: int, required: Sequence[str] = ()) -> Tokenizer:
    """Keep `required` and the commonest words of `texts`, `size` tokens in all.

    The counting is done here because the library's trainers break ties differently each run.
    """
    normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()

    def words(text: str) -> list[str]:
        return [word for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))]

    counts = Counter(word for text in texts for word in words(text))
    commonest = sorted(counts, key=lambda word: (-counts[word], word))
    tokens = list(dict.fromkeys([*SPECIAL_TOKENS, *words(" ".join(required)), *commonest]))[:size]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.post_processor = processors.BertProcessing(
        ("[SEP]", vocabulary["[SEP]"]), ("[CLS]", vocabulary["[CLS]"])
    )
    return tokenizer
