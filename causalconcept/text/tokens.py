"""Texts as tokens: alone, in pairs or in a prompt, with the way back to their words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple
from unicodedata import category

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from causalconcept.errors import InputError
from causalconcept.runtime.batching import Batch
from causalconcept.text.segmentation import Span, spaced_spans, term_spans, word_spans

Parts = tuple[str, ...]  # one text, or the two of a pair
PLACEHOLDERS = ("{text}", "{text_pair}")
# No token is longer, so what lies beyond this many characters for each need not be tokenized.
_CHARACTERS_PER_TOKEN = 100
_TEXTS_AT_ONCE = 2000
# A space, as SentencePiece and byte-level vocabularies write it.
_SPACE_TOKENS = ("▁", "Ġ")


class Encoded(NamedTuple):
    """One text or pair as a model reads it."""

    tokens: Tensor  # [tokens, 2]: the id and the type
    words: list[str]  # those that the model reads
    links: Tensor  # [2, links]: a token, and a word that it is part of
    cut: bool
    terms: tuple[list[str], Tensor] | None = None  # words and links, where keywords need finer ones

    def by_terms(self) -> "Encoded":
        """Give the same text with the terms, which keywords are chosen from, as its words."""
        return self if self.terms is None else Encoded(self.tokens, *self.terms, self.cut)


class _Token(NamedTuple):
    """Where a token lies in one of the parts."""

    number: int
    start: int
    end: int


class TextEncoder:
    """Tokenizes texts. One that is too long loses its own end, and never the prompt's.

    With `as_corpus`, texts are read as an annotated corpus means them: a typed "[SEP]" is text,
    and the words are those of `text.split()`, which people's marks are counted in.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        max_length: int,
        prompt: str | None = None,
        as_corpus: bool = False,
    ) -> None:
        self.max_length, self.prompt = max_length, prompt
        self._as_corpus = as_corpus
        self.tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = as_corpus
        self._special = {
            number: token.content
            for number, token in self.tokenizer.get_added_tokens_decoder().items()
            if token.special
        }
        # A chat prompt brings its own special tokens.
        self._wraps = as_corpus or not (prompt or "").startswith(tuple(self._special.values()))
        # Tokens to put after every text, and a token to fill it up to `max_length` with.
        self.ending: list[int] = []
        self.filler: int | None = None

    def __call__(self, texts: Sequence[Parts], with_words: bool = True) -> list[Encoded]:
        """Finding the words takes most of the time, so a caller that needs none can say so."""
        reach, encoded = self.max_length * _CHARACTERS_PER_TOKEN, []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            chunk = texts[start : start + _TEXTS_AT_ONCE]
            placed = [self._place(tuple(part[:reach] for part in parts)) for parts in chunk]
            wholes = [whole for whole, _ in placed]
            encodings = self.tokenizer.encode_batch(wholes, add_special_tokens=self._wraps)
            for parts, encoding, (_, places) in zip(chunk, encodings, placed, strict=True):
                excess = len(encoding) + len(self.ending) - self.max_length
                spans = _spans(encoding, places) if with_words or excess > 0 else []
                dropped = self._drop(spans, excess)
                kept = [token for token in range(len(encoding)) if token not in dropped]
                cut = bool(dropped) or any(len(part) > reach for part in parts)
                read = list(zip(parts, spans, strict=True)) if with_words else []
                encoded.append(self._encoded(encoding, read, kept, cut))
        return encoded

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

    def _drop(self, spans: list[list[_Token]], count: int) -> set[int]:
        """Take `count` tokens out of `spans`, each from the end of the longer part."""
        if count > 0 and count > sum(max(0, len(part) - 1) for part in spans):
            raise InputError(
                f"A length of {self.max_length} tokens leaves no room for the text; raise the "
                "length limit or shorten the prompt."
            )
        return {max(spans, key=len).pop().number for _ in range(count)}

    def _tokens(self, encoding: Encoding, kept: list[int]) -> Tensor:
        pairs = list(zip(encoding.ids, encoding.type_ids, strict=True))
        room = self.max_length - len(kept)
        after = self.ending if self.filler is None else [self.filler] * room
        tokens = [pairs[token] for token in kept] + [(token, 0) for token in after]
        return torch.tensor(tokens, dtype=torch.long).view(-1, 2)

    def _encoded(
        self, encoding: Encoding, read: list[tuple[str, list[_Token]]], kept: list[int], cut: bool
    ) -> Encoded:
        """Put the `kept` tokens together with the words of each part that was `read`."""
        tokens = self._tokens(encoding, kept)
        words = [self._read_words(part, its_tokens, cut) for part, its_tokens in read]
        if self._as_corpus:
            return Encoded(tokens, *_link(read, words, kept), cut)
        read = [(part, found[self._adds_space(part, found, encoding) :]) for part, found in read]
        terms = [
            list(term_spans(part, spans)) for (part, _), spans in zip(read, words, strict=True)
        ]
        finer = None if terms == words else _link(read, terms, kept)
        return Encoded(tokens, *_link(read, words, kept), cut, finer)

    def _read_words(self, part: str, tokens: list[_Token], cut: bool) -> list[Span]:
        find = spaced_spans if self._as_corpus else word_spans
        end = tokens[-1].end if cut and tokens else len(part)
        found = find(part[: self.max_length * _CHARACTERS_PER_TOKEN])
        return list(takewhile(lambda word: word[0] < end, found))

    def _adds_space(self, part: str, tokens: list[_Token], encoding: Encoding) -> bool:
        """Whether the first token is a space that would be no part of a word, had it been typed.

        The tokenizer gives it the first character's offsets, so it would shift that word's score.
        """
        if not tokens or encoding.tokens[tokens[0].number] not in _SPACE_TOKENS:
            return False
        typed = self.tokenizer.encode(f" {part.lstrip()[:20]}", add_special_tokens=False)
        return part[0] not in _SPACE_TOKENS and any(end <= 1 for _, end in typed.offsets[:1])

    def probe(self, pair: bool = False) -> Batch:
        """Three inputs of different lengths, made of whatever the vocabulary has."""
        plain = sorted(set(self.tokenizer.get_vocab().values()) - self._special.keys())
        order = torch.randperm(len(plain), generator=torch.Generator().manual_seed(0)).tolist()
        words = [self.tokenizer.decode([plain[place]]) for place in (order * 30)[:30]]
        texts = [" ".join(words[start:end]) for start, end in ((0, 12), (12, 22), (22, 30))]
        return batch_of(self([(text,) * (1 + pair) for text in texts]))


class TokenizedTexts:
    """A corpus as a model's inputs. A text's words are found only when they are asked for."""

    def __init__(self, texts: Sequence[str], encoder: TextEncoder) -> None:
        self._texts, self._encoder = [(text,) for text in texts], encoder
        self._encoded = encoder(self._texts, with_words=False)
        self.lengths = lengths_of(self._encoded)
        if not self.lengths.all():
            row = int(self.lengths.argmin())
            raise InputError(f"The tokenizer makes no token of row {row}; remove that text.")

    def batch(self, rows: Tensor) -> Batch:
        return batch_of([self._encoded[row] for row in rows.tolist()])

    def with_words(self, row: int) -> Encoded:
        return self._encoder([self._texts[row]])[0]


def batch_of(encoded: Sequence[Encoded]) -> Batch:
    ids, types = pad_sequence([text.tokens for text in encoded], batch_first=True).unbind(-1)
    return Batch(ids, torch.arange(ids.shape[1]) < lengths_of(encoded)[:, None], types)


def lengths_of(encoded: Sequence[Encoded]) -> Tensor:
    return torch.tensor([len(text.tokens) for text in encoded])


def _spans(encoding: Encoding, places: list[tuple[int, int, int]]) -> list[list[_Token]]:
    tokens = list(enumerate(zip(encoding.sequence_ids, encoding.offsets, strict=True)))
    return [
        [
            _Token(token, max(start - first, 0), min(end, last) - first)
            for token, (sequence, (start, end)) in tokens
            # A space's offsets may be trimmed to nothing, and then lie just after it.
            if sequence == wanted and end > first and (start < last or end == last)
        ]
        for wanted, first, last in places
    ]


def _link(
    read: list[tuple[str, list[_Token]]], spans: list[list[Span]], kept: list[int]
) -> tuple[list[str], Tensor]:
    """Give the words at each part's `spans`, and the links from the `kept` tokens to them."""
    words: list[str] = []
    links = []
    for (part, tokens), found in zip(read, spans, strict=True):
        first, starts, ends = len(words), [span[0] for span in found], [span[1] for span in found]
        words += [part[start:end] for start, end in found]
        for number, start, end in tokens:
            for word in range(first + bisect_right(ends, start), first + bisect_left(starts, end)):
                # Punctuation that clings to a word does not speak for it.
                if _has_letter(part[start:end]) or not _has_letter(words[word]):
                    links.append((bisect_left(kept, number), word))
    return words, torch.from_numpy(np.array(links, np.int64).reshape(-1, 2).T)


def _has_letter(text: str) -> bool:
    return text[-1:].isalnum() or any(category(character)[0] in "LNM" for character in text)
