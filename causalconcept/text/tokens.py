"""Texts as tokens: alone, in pairs or in a prompt, with the way back to their words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import category

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from causalconcept.errors import InputError
from causalconcept.runtime.batching import Batch
from causalconcept.text.words import find_words

Parts = tuple[str, ...]  # one text, or the two of a pair
PLACEHOLDERS = ("{text}", "{text_pair}")
# No token is longer, so what lies beyond this many characters for each need not be tokenized.
_CHARACTERS_PER_TOKEN = 100
_TEXTS_AT_ONCE = 2000


class Encoded(NamedTuple):
    """One text or pair as a model reads it."""

    tokens: Tensor  # [tokens, 2]: the id and the type
    words: list[str]  # those that the model reads
    links: Tensor  # [2, links]: a token, and a word that it is part of
    cut: bool


class _Span(NamedTuple):
    """Where a token lies in one of the parts."""

    token: int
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
        self._find_words = re.compile(r"\S+").finditer if as_corpus else find_words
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
                words, links = self._words(parts, spans if with_words else [], kept, cut)
                encoded.append(Encoded(self._tokens(encoding, kept), words, links, cut))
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

    def _drop(self, spans: list[list[_Span]], count: int) -> set[int]:
        """Take `count` tokens out of `spans`, each from the end of the longer part."""
        if count > 0 and count > sum(max(0, len(part) - 1) for part in spans):
            raise InputError(
                f"A length of {self.max_length} tokens leaves no room for the text; raise the "
                "length limit or shorten the prompt."
            )
        return {max(spans, key=len).pop().token for _ in range(count)}

    def _tokens(self, encoding: Encoding, kept: list[int]) -> Tensor:
        pairs = list(zip(encoding.ids, encoding.type_ids, strict=True))
        room = self.max_length - len(kept)
        after = self.ending if self.filler is None else [self.filler] * room
        tokens = [pairs[token] for token in kept] + [(token, 0) for token in after]
        return torch.tensor(tokens, dtype=torch.long).view(-1, 2)

    def _words(
        self, parts: Parts, spans: list[list[_Span]], kept: list[int], cut: bool
    ) -> tuple[list[str], Tensor]:
        """The words that were read, and the links from the `kept` tokens to them."""
        words: list[str] = []
        links = []
        for part, its_spans in zip(parts, spans, strict=False):
            found = list(self._find_words(part[: self.max_length * _CHARACTERS_PER_TOKEN]))
            starts, ends = [word.start() for word in found], [word.end() for word in found]
            for token, start, end in its_spans:
                for word in range(bisect_right(ends, start), bisect_left(starts, end)):
                    # Punctuation that clings to a word does not speak for it.
                    if _has_letter(part[start:end]) or not _has_letter(found[word][0]):
                        links.append((bisect_left(kept, token), len(words) + word))
            read = bisect_left(starts, its_spans[-1].end) if cut and its_spans else len(found)
            words += [word[0] for word in found[:read]]
        return words, torch.tensor(links, dtype=torch.long).view(-1, 2).T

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


def _has_letter(text: str) -> bool:
    return any(category(character)[0] in "LNM" for character in text)
