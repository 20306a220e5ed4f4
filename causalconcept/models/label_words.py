"""Using a language model as a classifier, by the first token at which its label words differ."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import regex
import torch
from tokenizers import Tokenizer
from torch import nn

from causalconcept.errors import InputError
from causalconcept.models.batched import FORWARD_ERRORS
from causalconcept.models.copies import copy_network
from causalconcept.models.forward_adapters import LabelWordAdapter
from causalconcept.models.pretrained import is_masked_lm
from causalconcept.models.tokenization import UserEncoder, UserTokenizer
from causalconcept.models.wrappers import base_network
from causalconcept.text.tokens import PLACEHOLDERS, common_prefix

SENTINEL = "<extra_id_0>"  # T5's mask token, which its decoder repeats before the answer
_TAKES_NO_SPACE = regex.compile(
    r"""(?: ^ | \s | [\p{Ps}<]
        | (?: ^ | [\s\p{Ps}] ) [\p{QMark}`*_]+ | [:=] ['“‘«]    # an opening quote or emphasis
        | [\p{Pd}=] \p{QMark} (?<! [”’»] )                       # —“
        | \w [=/_] | (?: ^ | [\s\p{Ps}] ) [\#@]                   # label=, LABEL_, a hashtag
        | < \w [^<>]* (?<! / ) >                                 # <answer>, but not </review>
        | [\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]
        | [\u3000-\u303f\uff00-\uff65]                           # full-width punctuation
    ) \Z""",
    regex.VERBOSE,
)
# After punctuation, only the count of earlier ones tells an opening quote from a closing one.
_LONE_QUOTE = regex.compile(r"""(?<![\w}])["'`]\Z""")


def label_word_adapter(
    network: Any,
    adapter: LabelWordAdapter,
    tokenizer: UserTokenizer,
    encoder: UserEncoder,
    prompt: str,
    words: tuple[str, ...],
) -> tuple[LabelWordAdapter, list[int]]:
    """Configure `network` and `encoder` for label words. Return the adapter and their token ids."""
    config, masked = network.config, is_masked_lm(network.config)
    before = text_before_answer(config, tokenizer, prompt)
    lead, tokens = label_tokens(encoder.tokenizer, words, before)
    for word, token in zip(words, tokens, strict=True):
        if token == tokenizer.unknown_id:
            raise InputError(f"The label word '{word}' is unknown to the tokenizer; use another.")
        if masked and len(_spelling(encoder.tokenizer, before, word)) > 1:
            raise InputError(
                f"The label word '{word}' has several tokens, but a mask stands for one; use a "
                "shorter word."
            )
    if masked and (mask := mask_token(tokenizer)):
        encoder.mask = mask, tokenizer.ids(mask)[0]
    elif config.is_encoder_decoder:
        lead = [*decoder_prefix(network, tokenizer), *tokenizer.ids(before.strip()), *lead]
    else:
        encoder.continued, encoder.ending = True, lead
    columns = _shrink_lm_head(base_network(network), tokens, masked)
    uses_types = adapter.uses_types and masked
    found = replace(
        adapter, uses_types=uses_types, lead=tuple(lead), columns=columns, masked=masked
    )
    return found, tokens


def mask_token(tokenizer: UserTokenizer) -> str | None:
    """The tokenizer's mask token, or None. A `tokenizers.Tokenizer` is searched by name."""
    if not tokenizer.is_bare and tokenizer.raw.mask_token:
        return tokenizer.raw.mask_token
    return next((token for token in added_tokens(tokenizer) if "mask" in token.lower()), None)


def added_tokens(tokenizer: UserTokenizer) -> list[str]:
    raw = tokenizer.raw
    added = raw.get_added_tokens_decoder() if tokenizer.is_bare else raw.added_tokens_decoder
    return [token.content for token in added.values()]


def text_before_answer(config: Any, tokenizer: UserTokenizer, prompt: str) -> str:
    """The text that the label word follows: the prompt, its part before the mask, or a sentinel."""
    mask = mask_token(tokenizer)
    if config.is_encoder_decoder:
        if SENTINEL in prompt and SENTINEL in added_tokens(tokenizer):
            return f"{SENTINEL} "
        if mask and mask in prompt:
            raise InputError(
                "An encoder-decoder is read at the first word that it writes, and not at a mask; "
                f"take {mask} out of the prompt, or use a masked language model such as BERT."
            )
        return ""
    if not is_masked_lm(config):
        return prompt
    if not mask or len(tokenizer.ids(mask)) != 1:
        raise InputError(
            "A masked language model is read at its mask token, and this tokenizer makes none; "
            "give the model's own tokenizer."
        )
    if prompt.count(mask) != 1:
        raise InputError(
            f"A masked language model is read at its mask; put {mask} in the prompt once, as in "
            f"'{{text}} It was {mask}.'"
        )
    return prompt.partition(mask)[0]


def decoder_prefix(network: Any, tokenizer: UserTokenizer) -> list[int]:
    """The tokens that an encoder-decoder generates first: mBART's language, or BART's BOS."""
    if (forced := network.generation_config.forced_bos_token_id) is not None:
        return [forced]
    start = list(tokenizer("")["input_ids"][:1])
    return start if start == [getattr(network.config, "bos_token_id", None)] else []


def space_before_answer(before: str, added: list[str]) -> str:
    """The whitespace between a prompt and its label word, by the rules in docs/models.md.

    Args:
        before: The text that the word follows. Its trailing spaces, if any, are the result.
        added: The tokenizer's added tokens, such as a chat template's, which no space follows.
    """
    if typed := before[len(before.rstrip(" ")) :]:
        return typed
    marks = tuple(token for token in added if not token[-1].isalnum())
    quote = _LONE_QUOTE.search(before)
    opens = quote and len(regex.findall(rf"(?<!\w){quote[0]}|{quote[0]}(?!\w)", before)) % 2
    joins = opens or before.endswith(marks) or _TAKES_NO_SPACE.search(before)
    return "" if joins and not before.endswith(PLACEHOLDERS) else " "


def label_tokens(
    tokenizer: Tokenizer, words: tuple[str, ...], after: str | None
) -> tuple[list[int], list[int]]:
    """Return the label words' common prefix of token ids, and each word's next token id.

    Args:
        tokenizer: The model's tokenizer.
        words: The label words.
        after: The text that they follow, or None if they start a sequence, as in T5.
    """
    return first_difference(words, [_spelling(tokenizer, after or "", word) for word in words])


def first_difference(words: tuple[str, ...], spelt: list[list[int]]) -> tuple[list[int], list[int]]:
    """Return the common prefix of the words' token ids, `spelt`, and each word's next id."""
    lead = common_prefix(spelt)
    tokens = [tuple(spelling[len(lead) : len(lead) + 1]) for spelling in spelt]
    pairs = zip(words, tokens, strict=True)
    if clashing := [word for word, token in pairs if not token or tokens.count(token) > 1]:
        raise InputError(
            f"The label word '{clashing[0]}' starts with the same token as another; choose words "
            "that start differently."
        )
    return lead, [token for (token,) in tokens]


def _spelling(tokenizer: Tokenizer, before: str, word: str) -> list[int]:
    """The token ids of `word` as a continuation of `before`."""
    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    answer = space_before_answer(before, added) + word.strip()
    # A word may merge with the prompt's last token, as in "(A", but never with a line break.
    for context in (before.rstrip(" "), "\n"):
        start, both = (
            tokenizer.encode(text, add_special_tokens=False).ids
            for text in (context, context + answer)
        )
        if both[: len(start)] == start and both != start:
            return both[len(start) :]
    return []


def _shrink_lm_head(network: Any, tokens: list[int], masked: bool) -> tuple[int, ...]:
    """Slice the LM head to these tokens' rows if that is safe, and return their output columns."""
    plain = type(network.get_output_embeddings()) is nn.Linear
    if not plain or (masked and not _can_slice_head(network, tokens)):
        return tuple(tokens)
    _slice_head(network, tokens)
    return tuple(range(len(tokens)))


def _can_slice_head(network: Any, tokens: list[int]) -> bool:
    """Test slicing on a copy, as some masked LMs, such as MobileBERT, use the weights directly."""
    ids = torch.tensor([tokens], device=network.device)
    with suppress(*FORWARD_ERRORS):
        _slice_head(sliced := copy_network(network), tokens)
        wanted = copy_network(network)(input_ids=ids).logits[..., tokens]
        return torch.allclose(sliced(input_ids=ids).logits, wanted, atol=1e-4)
    return False


def _slice_head(network: Any, tokens: list[int]) -> None:
    whole = network.get_output_embeddings()
    head = nn.Linear(whole.in_features, len(tokens), whole.bias is not None, device="meta")
    for name, value in whole.named_parameters():
        setattr(head, name, nn.Parameter(value[tokens], requires_grad=False))
    network.set_output_embeddings(head)
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = network.final_logits_bias[:, tokens]
