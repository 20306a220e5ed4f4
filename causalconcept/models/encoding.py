"""A user's texts as tokens: alone, in pairs or in a prompt, with the way back to their words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import category

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from causalconcept.errors import InputError
from causalconcept.models.split import Batch
from causalconcept.reading.rows import Parts
from causalconcept.text.words import find_words

PLACEHOLDERS = ("{text}", "{text_pair}")
# No token is longer, so what lies beyond this many characters for each need not be tokenized.
_CHARACTERS_PER_TOKEN = 100


@dataclass(frozen=True)
class Encoded:
    tokens: Tensor  # [tokens, 2]: the id and the type
    words: list[str]  # those that the model reads
    links: Tensor  # [2, links]: a token, and a word that it is part of
    cut: bool


@dataclass(frozen=True)
class _Span:
    """Where a token lies in one of the parts."""

    token: int
    start: int
    end: int


class TextEncoder:
    """A text that is too long loses its own end, and never the prompt's."""

    def __init__(self, tokenizer: Tokenizer, max_length: int, prompt: str | None = None) -> None:
        self.max_length, self.prompt = max_length, prompt
        self.tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self._special = {
            number: token.content
            for number, token in self.tokenizer.get_added_tokens_decoder().items()
            if token.special
        }
        # A chat prompt brings its own special tokens.
        self._wraps = not (prompt or "").startswith(tuple(self._special.values()))
        # Tokens to put after every text, and a token to fill it up to `max_length` with.
        self.ending: list[int] = []
        self.filler: int | None = None

    def __call__(self, texts: Sequence[Parts]) -> list[Encoded]:
        reach = self.max_length * _CHARACTERS_PER_TOKEN
        placed = [self._place(tuple(part[:reach] for part in parts)) for parts in texts]
        wholes = [whole for whole, _ in placed]
        encodings = self.tokenizer.encode_batch(wholes, add_special_tokens=self._wraps)
        return [
            self._cut(parts, encoding, _spans(encoding, places), reach)
            for parts, encoding, (_, places) in zip(texts, encodings, placed, strict=True)
        ]

    def _place(self, parts: Parts) -> tuple[str | Parts, list[tuple[int, int, int]]]:
        """What to tokenize, and each part's sequence, start and end in it."""
        if self.prompt is None:
            places = [(index, 0, len(part)) for index, part in enumerate(parts)]
            return (parts if len(parts) > 1 else parts[0]), places
        whole, places = "", [(0, 0, 0)] * len(parts)
        for piece in re.split(f"({'|'.join(map(re.escape, PLACEHOLDERS))})", self.prompt):
            if piece in PLACEHOLDERS:
                index = PLACEHOLDERS.index(piece)
                piece = parts[index]
                places[index] = (0, len(whole), len(whole) + len(piece))
            whole += piece
        return whole, places

    def _cut(
        self, parts: Parts, encoding: Encoding, spans: list[list[_Span]], reach: int
    ) -> Encoded:
        dropped = set()
        for _ in range(len(encoding) + len(self.ending) - self.max_length):
            longest = max(spans, key=len)
            if len(longest) < 2:
                raise InputError(
                    f"A length of {self.max_length} tokens leaves no room for the text; raise the "
                    "length limit or shorten the prompt."
                )
            dropped.add(longest.pop().token)
        kept = [token for token in range(len(encoding)) if token not in dropped]
        new_place = {token: place for place, token in enumerate(kept)}
        cut = bool(dropped) or any(len(part) > reach for part in parts)
        words: list[str] = []
        links = []
        for part, its_spans in zip(parts, spans, strict=True):
            found, pairs = _link(part[:reach], its_spans, cut)
            links += [(new_place[token], len(words) + word) for token, word in pairs]
            words += found
        tokens = torch.tensor([encoding.ids, encoding.type_ids], dtype=torch.long).T[kept]
        after = (
            self.ending if self.filler is None else [self.filler] * (self.max_length - len(kept))
        )
        if after:
            tokens = torch.cat([tokens, torch.tensor([(token, 0) for token in after])])
        return Encoded(tokens, words, torch.tensor(links, dtype=torch.long).view(-1, 2).T, cut)

    def probe(self, pair: bool) -> list[Encoded]:
        """Three inputs of different lengths, made of whatever the vocabulary has."""
        plain = sorted(set(self.tokenizer.get_vocab().values()) - self._special.keys())
        order = torch.randperm(len(plain), generator=torch.Generator().manual_seed(0)).tolist()
        words = [self.tokenizer.decode([plain[place]]) for place in (order * 30)[:30]]
        texts = [" ".join(words[start:end]) for start, end in ((0, 12), (12, 22), (22, 30))]
        return self([(text,) * (1 + pair) for text in texts])


def batch_of(encoded: Sequence[Encoded]) -> Batch:
    tokens = pad_sequence([one.tokens for one in encoded], batch_first=True)
    return Batch(tokens, torch.arange(tokens.shape[1]) < lengths_of(encoded)[:, None])


def lengths_of(encoded: Sequence[Encoded]) -> Tensor:
    return torch.tensor([len(one.tokens) for one in encoded])


def _spans(encoding: Encoding, places: list[tuple[int, int, int]]) -> list[list[_Span]]:
    tokens = list(enumerate(zip(encoding.sequence_ids, encoding.offsets, strict=True)))
    return [
        [
            _Span(token, max(start - first, 0), min(end, last) - first)
            for token, (sequence, (start, end)) in tokens
            if sequence == wanted and start < last and end > first
        ]
        for wanted, first, last in places
    ]


def _link(text: str, spans: list[_Span], cut: bool) -> tuple[list[str], list[tuple[int, int]]]:
    """The words that were read, and pairs of a token and a word."""
    words = find_words(text)
    starts, ends = [word.start() for word in words], [word.end() for word in words]
    links = [
        (span.token, word)
        for span in spans
        for word in range(bisect_right(ends, span.start), bisect_left(starts, span.end))
        # Punctuation that clings to a word does not speak for it.
        if _has_letter(text[span.start : span.end]) or not _has_letter(words[word][0])
    ]
    read = bisect_left(starts, spans[-1].end) if cut and spans else len(words)
    return [word[0] for word in words[:read]], links


def _has_letter(text: str) -> bool:
    return any(category(character)[0] in "LNM" for character in text)
