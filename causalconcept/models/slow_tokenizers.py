"""Recovering token offsets for slow (pure Python) tokenizers, which do not report them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from rapidfuzz.distance import Levenshtein

from causalconcept.text.segmentation import Span

Tokenize = Callable[..., Any]
_CHUNK = re.compile(r"\s*\S+|\s+")
_CACHE_SIZE = 100_000


@dataclass(frozen=True)
class SlowEncoding:
    """The fields of a `tokenizers.Encoding` that `TextEncoder` uses."""

    ids: list[int]
    tokens: list[str]
    type_ids: list[int]
    sequence_ids: list[int | None]
    offsets: list[Span]

    def __len__(self) -> int:
        return len(self.ids)


class SlowBackend:
    """Gives a slow tokenizer the interface of a `tokenizers.Tokenizer`, with unchanged ids."""

    padding = None

    def __init__(self, tokenizer: Any, tokenize: Tokenize) -> None:
        self._tokenizer, self._tokenize = tokenizer, tokenize
        self._chunk = lru_cache(_CACHE_SIZE)(self._tokens_alone)
        self._truncation: dict[str, Any] = {"truncation": False}

    def enable_truncation(self, max_length: int, direction: str) -> None:
        """`direction` is unused, as the tokenizer has its own `truncation_side`."""
        self._truncation = {"truncation": True, "max_length": max_length}

    def get_vocab(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    def get_added_tokens_decoder(self) -> dict[int, Any]:
        return self._tokenizer.added_tokens_decoder

    def decode(self, ids: list[int]) -> str:
        return self._tokenizer.decode(ids)

    def encode_batch(self, texts: Sequence[Any], add_special_tokens: bool = True) -> list[Any]:
        return [self.encode(text, add_special_tokens) for text in texts]

    def encode(self, text: str | tuple[str, ...], add_special_tokens: bool = True) -> SlowEncoding:
        parts = (text,) if isinstance(text, str) else text
        options = {"return_token_type_ids": True, "return_special_tokens_mask": True}
        options |= {} if add_special_tokens else {"add_special_tokens": False}
        output = self._tokenize(*parts, **options, **self._truncation)
        ids = list(output["input_ids"])
        located = [
            (token, sequence, span)
            for sequence, part in enumerate(parts)
            for token, span in self._tokens(part)
        ]
        sequences: list[int | None] = [None] * len(ids)
        offsets = [(0, 0)] * len(ids)
        added = output["special_tokens_mask"]
        indices = [index for index in range(len(ids)) if len(added) != len(ids) or not added[index]]
        # The two lists differ by special tokens and truncation.
        edits = Levenshtein.opcodes(
            [ids[index] for index in indices], [token for token, *_ in located]
        )
        for index, match in _matches(edits):
            _, sequences[indices[index]], offsets[indices[index]] = located[match]
        spelt = self._tokenizer.convert_ids_to_tokens(ids)
        return SlowEncoding(ids, spelt, list(output["token_type_ids"]), sequences, offsets)

    def _tokens(self, text: str) -> list[tuple[int, Span]]:
        """Each token of `text` with its span. Aligns word by word if that gives the same ids."""
        tokens = [
            (token, (chunk.start() + start, chunk.start() + end))
            for chunk in _CHUNK.finditer(text)
            for token, (start, end) in self._chunk(chunk[0])
        ]
        ids = self._ids(text)
        return tokens if [token for token, _ in tokens] == ids else self._aligned(ids, text)

    def _ids(self, text: str) -> list[int]:
        return self._tokenize(text, add_special_tokens=False, truncation=False)["input_ids"]

    def _tokens_alone(self, chunk: str) -> list[tuple[int, Span]]:
        return self._aligned(self._ids(chunk), chunk)

    def _aligned(self, ids: list[int], text: str) -> list[tuple[int, Span]]:
        """Find the tokens' spans by a Levenshtein alignment of their decoded text with `text`."""
        if len(ids) == 1:
            return [(ids[0], (0, len(text)))]
        pieces = [self._spelling(token) for token in ids]
        if len(ids) == len(text.encode()) and max(map(len, pieces), default=0) == 1:
            offsets = [offset for offset, character in enumerate(text) for _ in character.encode()]
            return [(token, (at, at + 1)) for token, at in zip(ids, offsets, strict=True)]
        token_indices = [number for number, piece in enumerate(pieces) for _ in piece]
        matched: dict[int, list[int]] = {}
        for offset, match in _matches(
            Levenshtein.opcodes(_unaccented("".join(pieces)), _unaccented(text))
        ):
            matched.setdefault(token_indices[offset], []).append(match)
        tokens, span = [], (0, min(1, len(text)))
        for number, token in enumerate(ids):
            # An unmatched token, such as a continuation byte, takes the previous token's span.
            span = (matched[number][0], matched[number][-1] + 1) if number in matched else span
            tokens.append((token, span))
        return tokens

    def _spelling(self, token: int) -> str:
        if token == self._tokenizer.unk_token_id:
            return "\ufffd"
        return self._tokenizer.decode([token]).removeprefix("##") or " "


def _matches(edits: Any) -> list[tuple[int, int]]:
    """The pairs of indices that an alignment matches or substitutes."""
    return [
        (edit.src_start + step, edit.dest_start + step)
        for edit in edits
        if edit.tag in ("equal", "replace")
        for step in range(edit.src_end - edit.src_start)
    ]


def _unaccented(text: str) -> str:
    """Lower-case and strip accents, as tokenizers may, without changing any offset."""
    return "".join(normalize("NFD", character.lower())[0] for character in text)
