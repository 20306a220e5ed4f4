"""Tokenizers that cannot say which characters a token stands for, so that it must be worked out."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from rapidfuzz.distance import Levenshtein

Span = tuple[int, int]
Tokenize = Callable[..., Any]
_CHUNK = re.compile(r"\s*\S+|\s+")
_REMEMBERED_CHUNKS = 100_000


@dataclass(frozen=True)
class SlowEncoding:
    """The parts of a `tokenizers.Encoding` that texts are read by."""

    ids: list[int]
    tokens: list[str]
    type_ids: list[int]
    sequence_ids: list[int | None]
    offsets: list[Span]

    def __len__(self) -> int:
        return len(self.ids)


class SlowBackend:
    """Stands in for a `tokenizers.Tokenizer`. The ids are always those that `tokenize` gives."""

    padding = None

    def __init__(self, tokenizer: Any, tokenize: Tokenize) -> None:
        self._tokenizer, self._tokenize = tokenizer, tokenize
        self._chunk = lru_cache(_REMEMBERED_CHUNKS)(self._tokens_alone)
        self._truncation: dict[str, Any] = {"truncation": False}

    def enable_truncation(self, max_length: int, direction: str) -> None:
        """The tokenizer knows the `direction` itself."""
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
        found = self._tokenize(*parts, **options, **self._truncation)
        ids = list(found["input_ids"])
        own = [
            (token, sequence, span)
            for sequence, part in enumerate(parts)
            for token, span in self._tokens(part)
        ]
        sequences: list[int | None] = [None] * len(ids)
        offsets = [(0, 0)] * len(ids)
        added = found["special_tokens_mask"]
        places = [place for place in range(len(ids)) if len(added) != len(ids) or not added[place]]
        # Special tokens and cutting set the two lists apart.
        edits = Levenshtein.opcodes([ids[place] for place in places], [token for token, *_ in own])
        for place, match in _matches(edits):
            _, sequences[places[place]], offsets[places[place]] = own[match]
        spelt = self._tokenizer.convert_ids_to_tokens(ids)
        return SlowEncoding(ids, spelt, list(found["token_type_ids"]), sequences, offsets)

    def _tokens(self, text: str) -> list[tuple[int, Span]]:
        """Each token of `text` and its span; word by word, if that gives the same tokens."""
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
        """Find the tokens' spans by aligning their spelling with the text's."""
        if len(ids) == 1:
            return [(ids[0], (0, len(text)))]
        pieces = [self._spelling(token) for token in ids]
        if len(ids) == len(text.encode()) and max(map(len, pieces), default=0) == 1:
            places = [place for place, character in enumerate(text) for _ in character.encode()]
            return [(token, (at, at + 1)) for token, at in zip(ids, places, strict=True)]
        owners = [number for number, piece in enumerate(pieces) for _ in piece]
        found: dict[int, list[int]] = {}
        for place, match in _matches(Levenshtein.opcodes(_plain("".join(pieces)), _plain(text))):
            found.setdefault(owners[place], []).append(match)
        tokens, span = [], (0, min(1, len(text)))
        for number, token in enumerate(ids):
            # A token that spells nothing, such as a character's later bytes, goes with the last.
            span = (found[number][0], found[number][-1] + 1) if number in found else span
            tokens.append((token, span))
        return tokens

    def _spelling(self, token: int) -> str:
        if token == self._tokenizer.unk_token_id:
            return "\ufffd"
        return self._tokenizer.decode([token]).removeprefix("##") or " "


def _matches(edits: Any) -> list[tuple[int, int]]:
    """The places in two sequences that an alignment sets side by side."""
    return [
        (edit.src_start + step, edit.dest_start + step)
        for edit in edits
        if edit.tag in ("equal", "replace")
        for step in range(edit.src_end - edit.src_start)
    ]


def _plain(text: str) -> str:
    """Without case or accents, which tokenizers drop, and with each character in its place."""
    return "".join(normalize("NFD", character.lower())[0] for character in text)
