"""Texts as the user's own tokenizer gives them, whatever its kind and its settings."""

import copy
import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import torch
from tokenizers import Tokenizer, models
from torch import Tensor
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from causalconcept.errors import InputError
from causalconcept.models.slow_tokenizers import SlowBackend
from causalconcept.text.tokens import Encoded, Parts, TextEncoder

# A pipeline's options for these are the explainer's to decide.
_PADDING_OPTIONS = ("padding", "pad_to_multiple_of")
_LENGTH_OPTIONS = (*_PADDING_OPTIONS, "truncation", "max_length")
_TOKENIZING = ("__call__", "_encode_plus")


class UserTokenizer:
    """A user's tokenizer, called as they would call it and left as it was."""

    def __init__(self, own: Any, options: dict[str, Any]) -> None:
        if not isinstance(own, Tokenizer | PreTrainedTokenizerBase):
            raise InputError(
                f"A {type(own).__name__} is no tokenizer that can be used; pass a slow or fast "
                "Hugging Face tokenizer, or a tokenizers.Tokenizer."
            )
        self.own: Any = own
        self.is_bare = isinstance(own, Tokenizer)
        self.options = {name: options[name] for name in options if name not in _LENGTH_OPTIONS}
        self.padding = {name: options[name] for name in options if name in _PADDING_OPTIONS}
        backend = own if self.is_bare else getattr(own, "backend_tokenizer", None)
        self.backend: Tokenizer | None = backend if isinstance(backend, Tokenizer) else None
        limits = [getattr(own, "model_max_length", None), options.get("max_length")]
        self.cuts_from = getattr(own, "truncation_side", "right")
        # How a bare tokenizer fills every text up to one length, if it does.
        self.filling: dict[str, Any] | None = None
        if self.is_bare:
            truncation, padding = own.truncation or {}, own.padding or {}
            limits += [truncation.get("max_length"), padding.get("length")]
            self.cuts_from = truncation.get("direction", "right")
            self.filling = padding if padding.get("length") else None
        self.limits: list[int] = list(filter(None, limits))

    def __call__(self, *parts: str, max_length: int | None = None, **options: Any) -> Any:
        """Tokenize one text or pair, without padding unless a bare tokenizer is `filling`."""
        backend = self.backend
        truncation, padding = (backend.truncation, backend.padding) if backend else (None, None)
        try:
            if not self.is_bare:
                options = {"truncation": bool(max_length), **self.options, **options}
                return self.own(*parts, max_length=max_length, verbose=False, **options)
            self.own.no_truncation()
            if max_length:
                self.own.enable_truncation(max_length, direction=self.cuts_from)
            self.own.no_padding()
            if max_length and self.filling:
                self.own.enable_padding(**self.filling)
            found = self.own.encode(
                *parts, add_special_tokens=options.get("add_special_tokens", True)
            )
            ids, mask, types = found.ids, found.attention_mask, found.type_ids
            return {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        finally:
            # Each call leaves its own settings in the backend.
            if backend is not None:
                backend.enable_truncation(**truncation) if truncation else backend.no_truncation()
                backend.enable_padding(**padding) if padding else backend.no_padding()

    def ids(self, text: str) -> list[int]:
        """The tokens of `text`, without added special tokens."""
        return list(self(text, add_special_tokens=False)["input_ids"])

    @cached_property
    def unknown_id(self) -> int | None:
        """The id of the token for what is not in the vocabulary, if there is one."""
        if self.backend is None:
            return self.own.unk_token_id
        if isinstance(self.backend.model, models.Unigram):
            return json.loads(self.backend.model.__getstate__())["unk_id"]
        token = getattr(self.backend.model, "unk_token", None)
        return self.backend.token_to_id(token) if token else None

    def gives_types(self) -> bool | None:
        """Whether it gives token types. None if it is of no family and was not told."""
        if self.is_bare:
            return None
        if "token_type_ids" in self(""):
            return True
        told = "model_input_names" in self.own.init_kwargs or self.options
        return None if type(self.own) is PreTrainedTokenizerFast and not told else False

    def backend_does_it_all(self) -> bool:
        """Whether a copy of the backend gives the tokenizer's own ids."""
        if self.is_bare:
            return True
        own, plain = type(self.own), PreTrainedTokenizerFast
        if self.backend is None or self.options.keys() - {"return_token_type_ids"}:
            return False
        # A step that is written in Python cannot be copied.
        steps = (self.backend.normalizer, self.backend.pre_tokenizer)
        if any(type(step).__name__ in ("Normalizer", "PreTokenizer") for step in steps):
            return False
        return all(getattr(own, name) is getattr(plain, name) for name in _TOKENIZING)


class UserEncoder(TextEncoder):
    """Tokenizes as the user's tokenizer does, which also decides what a long text loses."""

    def __init__(self, tokenizer: UserTokenizer, max_length: int, prompt: str | None) -> None:
        self._own = tokenizer
        self._cutter: TextEncoder | None = None
        if tokenizer.backend and tokenizer.backend_does_it_all():
            super().__init__(tokenizer.backend, max_length, prompt)
            self.tokenizer.encode_special_tokens = getattr(
                tokenizer.own,
                "encode_special_tokens" if tokenizer.is_bare else "split_special_tokens",
            )
        else:
            # All that the constructor reads from a tokenizer is its special tokens.
            special = {
                token: tokenizer.own.convert_tokens_to_ids(token)
                for token in tokenizer.own.all_special_tokens
            }
            outline = Tokenizer(models.WordLevel(special, unk_token="?"))
            outline.add_special_tokens(list(special))
            super().__init__(outline, max_length, prompt)
            self.tokenizer = cast(Tokenizer, SlowBackend(tokenizer.own, tokenizer))
        self.truncation_side = tokenizer.cuts_from

    def fill(self) -> int | None:
        """From now on, fill texts up as the tokenizer does. Gives the token, if it does so."""
        if not (filling := self._own.filling):
            return None
        self._own.filling = filling | {"length": self.max_length}
        self.tokenizer.enable_padding(**self._own.filling)
        return filling["pad_id"]

    def ids(self, text: str) -> list[int]:
        """Unlike the backend, the user's tokenizer fills nothing up and aligns no slow tokens."""
        return self._own.ids(text)

    def shorten(self, parts: Parts, count: int) -> Parts:
        """A pair's longer part gets the odd token in truncation, so it has to stay the longer."""
        short = super().shorten(parts, count)
        if self.prompt is not None or len(parts) == 1 or short == parts:
            return short
        lengths = sizes = [len(self.ids(part)) for part in short]
        enough = count
        while min(lengths) > enough:
            enough = 4 * min(lengths)
            lengths = [len(self.ids(part)) for part in super().shorten(parts, enough)]
        longer = int(lengths[1] >= lengths[0])
        if min(sizes) <= count or sizes[longer] > sizes[1 - longer]:
            return short
        (longest,) = super().shorten((parts[longer],), sizes[1 - longer])
        return (short[0], longest) if longer else (longest, short[1])

    def count_special(self, text: Encoded) -> int:
        return sum(token in self._special for token in text.tokens[:, 0].tolist())

    def __call__(self, texts: Sequence[Parts], with_words: bool = True) -> list[Encoded]:
        texts = [self.shorten(parts, self.max_length) for parts in texts]
        encoded = self._encode(texts, with_words)
        if self.prompt is None and (cut := [row for row, text in enumerate(encoded) if text.cut]):
            again = self._cut_by_the_tokenizer([texts[row] for row in cut], with_words)
            for row, text in zip(cut, again, strict=True):
                if not torch.equal(text.tokens, encoded[row].tokens):
                    terms = text.terms and _linked(*text.terms)
                    encoded[row] = Encoded(
                        text.tokens, *_linked(text.words, text.links), True, terms
                    )
        return encoded

    def _cut_by_the_tokenizer(self, texts: list[Parts], with_words: bool) -> list[Encoded]:
        if self._cutter is None:
            self._cutter = copy.copy(self)
            copied = copy.copy(self.tokenizer)
            if isinstance(copied, Tokenizer):
                copied.encode_special_tokens = self.tokenizer.encode_special_tokens
            copied.enable_truncation(self.max_length, direction=self.truncation_side)
            self._cutter.tokenizer = copied
        return self._cutter._encode(texts, with_words)


def _linked(words: list[str], links: Tensor) -> tuple[list[str], Tensor]:
    """Keep the words that have a token."""
    read, places = links[1].unique(return_inverse=True)
    return [words[place] for place in read.tolist()], torch.stack([links[0], places])
