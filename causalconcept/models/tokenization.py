"""Tokenizing with the user's own tokenizer, of any kind and with its settings."""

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

# These options of a pipeline are not passed on, as the encoder pads and truncates.
_PADDING_OPTIONS = ("padding", "pad_to_multiple_of")
_LENGTH_OPTIONS = (*_PADDING_OPTIONS, "truncation", "max_length")
_TOKENIZING = ("__call__", "_encode_plus")


class UserTokenizer:
    """Calls a Hugging Face tokenizer or a `tokenizers.Tokenizer`, leaving its settings unchanged.

    Attributes:
        raw: The user's object.
        is_bare: Whether that is a `tokenizers.Tokenizer`.
        backend: The `tokenizers.Tokenizer` that it is or holds; None for a slow tokenizer.
        fixed_padding: A bare tokenizer's padding settings, if it pads to a fixed length.
        limits: The length limits that it and its options set.
    """

    def __init__(self, raw: Any, options: dict[str, Any]) -> None:
        if not isinstance(raw, Tokenizer | PreTrainedTokenizerBase):
            raise InputError(
                f"A {type(raw).__name__} is no tokenizer that can be used; pass a slow or fast "
                "Hugging Face tokenizer, or a tokenizers.Tokenizer."
            )
        self.raw: Any = raw
        self.is_bare = isinstance(raw, Tokenizer)
        self.options = {name: options[name] for name in options if name not in _LENGTH_OPTIONS}
        self.padding = {name: options[name] for name in options if name in _PADDING_OPTIONS}
        backend = raw if self.is_bare else getattr(raw, "backend_tokenizer", None)
        self.backend: Tokenizer | None = backend if isinstance(backend, Tokenizer) else None
        limits = [getattr(raw, "model_max_length", None), options.get("max_length")]
        self.truncation_side = getattr(raw, "truncation_side", "right")
        self.fixed_padding: dict[str, Any] | None = None
        if self.is_bare:
            truncation, padding = raw.truncation or {}, raw.padding or {}
            limits += [truncation.get("max_length"), padding.get("length")]
            self.truncation_side = truncation.get("direction", "right")
            self.fixed_padding = padding if padding.get("length") else None
        self.limits: list[int] = list(filter(None, limits))

    def __call__(self, *parts: str, max_length: int | None = None, **options: Any) -> Any:
        """Tokenize one text or pair. It is padded only if `fixed_padding` is set."""
        backend = self.backend
        truncation, padding = (backend.truncation, backend.padding) if backend else (None, None)
        try:
            if not self.is_bare:
                options = {"truncation": bool(max_length), **self.options, **options}
                return self.raw(*parts, max_length=max_length, verbose=False, **options)
            self.raw.no_truncation()
            if max_length:
                self.raw.enable_truncation(max_length, direction=self.truncation_side)
            self.raw.no_padding()
            if max_length and self.fixed_padding:
                self.raw.enable_padding(**self.fixed_padding)
            found = self.raw.encode(
                *parts, add_special_tokens=options.get("add_special_tokens", True)
            )
            ids, mask, types = found.ids, found.attention_mask, found.type_ids
            return {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        finally:
            # Each call overwrites the backend's truncation and padding.
            if backend is not None:
                backend.enable_truncation(**truncation) if truncation else backend.no_truncation()
                backend.enable_padding(**padding) if padding else backend.no_padding()

    def ids(self, text: str) -> list[int]:
        """The tokens of `text`, without added special tokens."""
        return list(self(text, add_special_tokens=False)["input_ids"])

    @cached_property
    def unknown_id(self) -> int | None:
        """The unknown token's id, or None."""
        if self.backend is None:
            return self.raw.unk_token_id
        if isinstance(self.backend.model, models.Unigram):
            return json.loads(self.backend.model.__getstate__())["unk_id"]
        token = getattr(self.backend.model, "unk_token", None)
        return self.backend.token_to_id(token) if token else None

    def gives_types(self) -> bool | None:
        """Whether it returns token types. None for a generic tokenizer that does not specify it."""
        if self.is_bare:
            return None
        if "token_type_ids" in self(""):
            return True
        configured = "model_input_names" in self.raw.init_kwargs or self.options
        return None if type(self.raw) is PreTrainedTokenizerFast and not configured else False

    def backend_is_equivalent(self) -> bool:
        """Whether a copy of the Rust backend alone gives the same ids as the tokenizer."""
        if self.is_bare:
            return True
        kind, plain = type(self.raw), PreTrainedTokenizerFast
        if self.backend is None or self.options.keys() - {"return_token_type_ids"}:
            return False
        # A step that is written in Python cannot be copied.
        steps = (self.backend.normalizer, self.backend.pre_tokenizer)
        if any(type(step).__name__ in ("Normalizer", "PreTokenizer") for step in steps):
            return False
        return all(getattr(kind, name) is getattr(plain, name) for name in _TOKENIZING)


class UserEncoder(TextEncoder):
    """A `TextEncoder` whose ids and truncation are exactly those of the user's tokenizer."""

    def __init__(self, tokenizer: UserTokenizer, max_length: int, prompt: str | None) -> None:
        self._wrapped = tokenizer
        self._truncating: TextEncoder | None = None
        if tokenizer.backend and tokenizer.backend_is_equivalent():
            super().__init__(tokenizer.backend, max_length, prompt)
            self.tokenizer.encode_special_tokens = getattr(
                tokenizer.raw,
                "encode_special_tokens" if tokenizer.is_bare else "split_special_tokens",
            )
        else:
            # The base constructor needs only the special tokens.
            special = {
                token: tokenizer.raw.convert_tokens_to_ids(token)
                for token in tokenizer.raw.all_special_tokens
            }
            placeholder = Tokenizer(models.WordLevel(special, unk_token="?"))
            placeholder.add_special_tokens(list(special))
            super().__init__(placeholder, max_length, prompt)
            self.tokenizer = cast(Tokenizer, SlowBackend(tokenizer.raw, tokenizer))
        self.truncation_side = tokenizer.truncation_side

    def pad_to_fixed_length(self) -> int | None:
        """Enable the tokenizer's fixed-length padding, if any, and return its token id."""
        if not (fixed_padding := self._wrapped.fixed_padding):
            return None
        self._wrapped.fixed_padding = fixed_padding | {"length": self.max_length}
        self.tokenizer.enable_padding(**self._wrapped.fixed_padding)
        return fixed_padding["pad_id"]

    def ids(self, text: str) -> list[int]:
        """The token ids of `text`, without special tokens, padding or the cost of offsets."""
        return self._wrapped.ids(text)

    def shorten(self, parts: Parts, count: int) -> Parts:
        """Keep a pair's longer text the longer, as `longest_first` gives it the odd token."""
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
        """The number of special tokens in an encoded text."""
        return sum(token in self._special for token in text.tokens[:, 0].tolist())

    def __call__(self, texts: Sequence[Parts], with_words: bool = True) -> list[Encoded]:
        texts = [self.shorten(parts, self.max_length) for parts in texts]
        encoded = self._encode(texts, with_words)
        if self.prompt is None and (cut := [row for row, text in enumerate(encoded) if text.cut]):
            again = self._truncate_natively([texts[row] for row in cut], with_words)
            for row, text in zip(cut, again, strict=True):
                if not torch.equal(text.tokens, encoded[row].tokens):
                    terms = text.terms and _with_tokens(*text.terms)
                    encoded[row] = Encoded(
                        text.tokens, *_with_tokens(text.words, text.links), True, terms
                    )
        return encoded

    def _truncate_natively(self, texts: list[Parts], with_words: bool) -> list[Encoded]:
        if self._truncating is None:
            self._truncating = copy.copy(self)
            copied = copy.copy(self.tokenizer)
            if isinstance(copied, Tokenizer):
                copied.encode_special_tokens = self.tokenizer.encode_special_tokens
            copied.enable_truncation(self.max_length, direction=self.truncation_side)
            self._truncating.tokenizer = copied
        return self._truncating._encode(texts, with_words)


def _with_tokens(words: list[str], links: Tensor) -> tuple[list[str], Tensor]:
    """Drop the words that have no token, and renumber the links."""
    kept, indices = links[1].unique(return_inverse=True)
    return [words[index] for index in kept.tolist()], torch.stack([links[0], indices])
