"""Reading a language model as a classifier, at the token where its label words part."""

from itertools import takewhile
from typing import Any

from tokenizers import Tokenizer
from torch import nn

from causalconcept.errors import InputError


def label_tokens(
    tokenizer: Tokenizer, words: tuple[str, ...], after: str | None
) -> tuple[list[int], list[int]]:
    """The tokens that all the words start with, and each word's next one.

    A decoder writes them `after` its prompt, while T5 starts a text of its own.
    """

    def ids(text: str) -> list[int]:
        return tokenizer.encode(text, add_special_tokens=False).ids

    before, start = ids(after or ""), after or ""
    special = tuple(token.content for token in tokenizer.get_added_tokens_decoder().values())
    if start and not (start[-1].isspace() or start.endswith(special)):
        start += " "
    spelt = [ids(start + word.strip())[len(before) :] for word in words]
    alike = takewhile(lambda step: len(set(step)) == 1, zip(*spelt, strict=False))
    lead = [step[0] for step in alike]
    tokens = [tuple(spelling[len(lead) : len(lead) + 1]) for spelling in spelt]
    pairs = zip(words, tokens, strict=True)
    if clashing := [word for word, token in pairs if not token or tokens.count(token) > 1]:
        raise InputError(
            f"The label word '{clashing[0]}' starts with the same token as another; choose words "
            "that start differently."
        )
    return lead, [token for (token,) in tokens]


def keep_label_words(network: Any, tokens: list[int]) -> tuple[int, ...]:
    """Cut the vocabulary's head down to these tokens, if it is plain, and give their columns."""
    whole = network.get_output_embeddings()
    if type(whole) is not nn.Linear:
        return tuple(tokens)
    head = nn.Linear(whole.in_features, len(tokens), whole.bias is not None, device="meta")
    for name, value in whole.named_parameters():
        setattr(head, name, nn.Parameter(value[tokens], requires_grad=False))
    network.set_output_embeddings(head)
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = network.final_logits_bias[:, tokens]
    return tuple(range(len(tokens)))
