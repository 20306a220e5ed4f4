"""Tokenizing texts, pairs and prompts, with an alignment from tokens to words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import partial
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
from causalconcept.text.matching import Parts
from causalconcept.text.segmentation import Span, spaced_spans, term_spans, word_spans
from causalconcept.text.truncation import shortened

PLACEHOLDERS = ("{text}", "{text_pair}")
# A special token type that marks the prompt's mask token, as a text may contain masks too.
PROMPT_MASK_TYPE = -1
_PLACEHOLDER = re.compile(f"({'|'.join(map(re.escape, PLACEHOLDERS))})")
# A word that is truncated in the middle keeps at most this many of its remaining characters.
_UNREAD_CHARACTERS = 1000
_CHUNK_SIZE = 2000
# A space, as SentencePiece and byte-level vocabularies write it.
_SPACE_TOKENS = ("▁", "Ġ")


class Encoded(NamedTuple):
    """One tokenized text or pair.

    Attributes:
        tokens: `[tokens, 2]`: each token's id and type.
        words: The words that survive truncation.
        links: `[2, links]`: pairs of a token's index and the index of a word that it is part of.
        cut: Whether the text was truncated.
        terms: The terms and their links, if they differ from the words.
    """

    tokens: Tensor
    words: list[str]
    links: Tensor
    cut: bool
    terms: tuple[list[str], Tensor] | None = None

    def by_terms(self) -> "Encoded":
        """Return the same text with its terms, from which keywords are chosen, as its words."""
        return self if self.terms is None else Encoded(self.tokens, *self.terms, self.cut)

    def term_words(self) -> Tensor:
        """Return the index of each term's word. The terms spell out the words, in order."""
        terms, words = (
            torch.tensor(list(map(len, own.words)), dtype=torch.long).cumsum(0)
            for own in (self.by_terms(), self)
        )
        return torch.searchsorted(words, terms).clamp(max=len(words) - 1)


class _Token(NamedTuple):
    """A token's index in the encoding, and its character span in its text."""

    number: int
    start: int
    end: int


class TextEncoder:
    """Tokenizes texts, truncating long ones but never their prompt.

    Args:
        tokenizer: The tokenizer, which is copied.
        max_length: The length limit in tokens, including the prompt and special tokens.
        prompt: A template with `{text}`, and `{text_pair}` for pairs.
        as_corpus: Read texts as an annotated corpus means them: a literal "[SEP]" is plain text,
            and the words are those of `text.split()`, which rationales are indexed by.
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
        self.truncation_side = "right"
        # Whether a decoder continues from the last token, so that no EOS token may be added.
        self.continued = False
        self.mask: tuple[str, int] | None = None  # a masked LM's mask token and its id
        self.ending: list[int] = []  # token ids to append to every text

    def __call__(self, texts: Sequence[Parts], with_words: bool = True) -> list[Encoded]:
        """Tokenize texts.

        Args:
            texts: Texts or pairs.
            with_words: Whether to align tokens to words, which takes most of the time.
        """
        return self._encode([self.shorten(parts, self.max_length) for parts in texts], with_words)

    def _encode(self, texts: Sequence[Parts], with_words: bool) -> list[Encoded]:
        encoded, (before, after) = [], self._surplus()
        for start in range(0, len(texts), _CHUNK_SIZE):
            chunk = texts[start : start + _CHUNK_SIZE]
            composed = [self._compose(parts) for parts in chunk]
            encodings = self.tokenizer.encode_batch([whole for whole, _ in composed])
            for parts, encoding, (_, bounds) in zip(chunk, encodings, composed, strict=True):
                wanted = range(before, len(encoding) - after)
                excess = len(wanted) + len(self.ending) - self.max_length
                mask = self._prompts_mask(parts, encoding)
                spans = _spans(encoding, bounds, mask) if with_words or excess > 0 else []
                dropped = self._truncate(spans, excess)
                kept = [token for token in wanted if token not in dropped]
                tokens = self._tokens(encoding, kept, mask)
                read = list(zip(parts, spans, strict=True)) if with_words else []
                encoded.append(self._encoded(tokens, encoding, read, kept, bool(dropped)))
        return encoded

    def ids(self, text: str) -> list[int]:
        """Return a text's token ids, without added special tokens.

        Args:
            text: The text, which gets no prompt.
        """
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def shorten(self, parts: Parts, count: int) -> Parts:
        """Cut very long texts before tokenizing them, without changing the tokens that are kept.

        Args:
            parts: A text or pair.
            count: How many tokens truncation will keep at most.
        """
        return tuple(
            shortened(part, count, partial(self._ids_in_place, index), self.truncation_side)
            for index, part in enumerate(parts)
        )

    def _ids_in_place(self, index: int, part: str) -> list[int]:
        """Tokenize one text inside the prompt, as characters may merge across their boundary."""
        parts = ("", part) if index else (part, "")
        return self.ids(part if self.prompt is None else fill_prompt(self.prompt, parts))

    def _surplus(self) -> tuple[int, int]:
        """How many added special tokens to drop at the start and at the end."""
        if self.prompt is None or self._as_corpus or self.tokenizer.padding:
            return 0, 0
        prompt = self.prompt.strip()
        return surplus_tokens(self.tokenizer.encode(prompt).ids, self.ids(prompt), self.continued)

    def _prompts_mask(self, parts: Parts, encoding: Encoding) -> int | None:
        """The index of the prompt's mask token, as opposed to any that the text contains."""
        if self.mask is None or self.prompt is None:
            return None
        spelling, mask = self.mask
        masks = [index for index, token in enumerate(encoding.ids) if token == mask]
        if len(masks) == 1:
            return masks[0]
        before = fill_prompt(self.prompt.partition(spelling)[0], parts)
        return masks[self.ids(before).count(mask)]

    def _compose(self, parts: Parts) -> tuple[str | Parts, list[tuple[int, int, int]]]:
        """Return the tokenizer's input, and each text's (sequence id, start, end) within it."""
        if self.prompt is None:
            bounds = [(index, 0, len(part)) for index, part in enumerate(parts)]
            return (parts if len(parts) > 1 else parts[0]), bounds
        whole, bounds = "", [(0, 0, 0)] * len(parts)
        for piece in _PLACEHOLDER.split(self.prompt):
            if piece in PLACEHOLDERS:
                index = PLACEHOLDERS.index(piece)
                piece = parts[index]
                bounds[index] = (0, len(whole), len(whole) + len(piece))
            whole += piece
        return whole, bounds

    def _truncate(self, spans: list[list[_Token]], count: int) -> set[int]:
        """Remove `count` tokens from `spans`, longest text first, and return their indices."""
        if count > 0 and count > sum(max(0, len(part) - 1) for part in spans):
            raise InputError(
                f"A length of {self.max_length} tokens leaves no room for the text; raise the "
                "length limit or shorten the prompt."
            )
        step = -1 if self.truncation_side == "left" else 1
        ordered = [part[::step] for part in spans]
        dropped = {max(ordered, key=len).pop().number for _ in range(count)}
        spans[:] = [part[::step] for part in ordered]
        return dropped

    def _tokens(self, encoding: Encoding, kept: list[int], mask: int | None) -> Tensor:
        ids, types = encoding.ids, encoding.type_ids
        tokens = [
            (ids[token], PROMPT_MASK_TYPE if token == mask else types[token]) for token in kept
        ]
        tokens += [(token, 0) for token in self.ending]
        return torch.tensor(tokens, dtype=torch.long).view(-1, 2)

    def _encoded(
        self,
        tokens: Tensor,
        encoding: Encoding,
        read: list[tuple[str, list[_Token]]],
        kept: list[int],
        cut: bool,
    ) -> Encoded:
        """Align the `kept` tokens with the words and terms of the texts in `read`."""
        words = [self._read_words(part, its_tokens, cut) for part, its_tokens in read]
        if self._as_corpus:
            return Encoded(tokens, *_align(read, words, kept), cut)
        read = [(part, found[self._adds_space(part, found, encoding) :]) for part, found in read]
        terms = [
            list(term_spans(part, spans)) for (part, _), spans in zip(read, words, strict=True)
        ]
        finer = None if terms == words else _align(read, terms, kept)
        return Encoded(tokens, *_align(read, words, kept), cut, finer)

    def _read_words(self, part: str, tokens: list[_Token], cut: bool) -> list[Span]:
        """The spans of the words that survive truncation."""
        find = spaced_spans if self._as_corpus else word_spans
        if not tokens:
            return list(find(part))
        start, end = tokens[0].start, tokens[-1].end
        shift = max(0, start - _UNREAD_CHARACTERS)
        found = find(part[shift : end + _UNREAD_CHARACTERS])
        words = [(first + shift, last + shift) for first, last in found]
        if cut and self.truncation_side == "left":
            return [word for word in words if word[1] > start]
        return [word for word in words if word[0] < end] if cut else words

    def _adds_space(self, part: str, tokens: list[_Token], encoding: Encoding) -> bool:
        """Whether the first token is only a prefix space that the tokenizer added.

        It has the first character's offsets, so it would distort the first word's score.
        """
        if not tokens or encoding.tokens[tokens[0].number] not in _SPACE_TOKENS:
            return False
        typed = self.tokenizer.encode(f" {part.lstrip()[:20]}", add_special_tokens=False)
        return part[0] not in _SPACE_TOKENS and any(end <= 1 for _, end in typed.offsets[:1])

    def dummy_batch(self, pair: bool = False) -> Batch:
        """Return a fixed batch of three inputs of different lengths, made of random tokens.

        Args:
            pair: Whether each input is a pair.
        """
        plain = sorted(set(self.tokenizer.get_vocab().values()) - self._special.keys())
        order = torch.randperm(len(plain), generator=torch.Generator().manual_seed(0)).tolist()
        words = [self.tokenizer.decode([plain[index]]) for index in (order * 30)[:30]]
        texts = [" ".join(words[start:end]) for start, end in ((0, 12), (12, 22), (22, 30))]
        return batch_of(self([(text,) * (1 + pair) for text in texts]))


class TokenizedTexts:
    """A corpus as model inputs. Words are aligned only on request.

    Args:
        texts: The corpus.
        encoder: Tokenizes it.
    """

    def __init__(self, texts: Sequence[str], encoder: TextEncoder) -> None:
        self._texts, self._encoder = [(text,) for text in texts], encoder
        self._encoded = encoder(self._texts, with_words=False)
        self.lengths = lengths_of(self._encoded)
        if not self.lengths.all():
            row = int(self.lengths.argmin())
            raise InputError(f"The tokenizer makes no token of row {row}; remove that text.")

    def batch(self, rows: Tensor) -> Batch:
        """Return a padded batch.

        Args:
            rows: The texts' indices.
        """
        return batch_of([self._encoded[row] for row in rows.tolist()])

    def with_words(self, row: int) -> Encoded:
        """Return one text with its words.

        Args:
            row: The text's index.
        """
        return self._encoder([self._texts[row]])[0]


def fill_prompt(prompt: str, parts: Parts) -> str:
    """Substitute `{text}` and `{text_pair}` in a prompt, leaving other braces alone.

    Args:
        prompt: The template.
        parts: A text or pair.
    """
    return _PLACEHOLDER.sub(lambda found: parts[PLACEHOLDERS.index(found[0])], prompt)


def surplus_tokens(wrapped: list[int], plain: list[int], continued: bool) -> tuple[int, int]:
    """Return how many added special tokens to drop before and after a prompt.

    They are dropped if the prompt has them already. Trailing ones are also dropped for a decoder.

    Args:
        wrapped: The prompt's ids with the added special tokens.
        plain: Its ids without them.
        continued: Whether a decoder continues it.
    """
    shifts = range(len(wrapped) - len(plain) + 1)
    start = next((shift for shift in shifts if wrapped[shift : shift + len(plain)] == plain), None)
    if start is None:
        return 0, 0
    before, after = wrapped[:start], wrapped[start + len(plain) :]
    return (
        len(before) if plain[: len(before)] == before else 0,
        len(after) if continued or plain[-len(after) :] == after else 0,
    )


def common_prefix(sequences: Sequence[list[int]]) -> list[int]:
    """Return the token ids that all sequences start with.

    Args:
        sequences: Lists of token ids.
    """
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))
    return [column[0] for column in columns]


def batch_of(encoded: Sequence[Encoded]) -> Batch:
    """Pad tokenized texts into a batch.

    Args:
        encoded: The texts.
    """
    ids, types = pad_sequence([text.tokens for text in encoded], batch_first=True).unbind(-1)
    return Batch(ids, torch.arange(ids.shape[1]) < lengths_of(encoded)[:, None], types)


def lengths_of(encoded: Sequence[Encoded]) -> Tensor:
    """Return each text's number of tokens.

    Args:
        encoded: The texts.
    """
    return torch.tensor([len(text.tokens) for text in encoded])


def _spans(
    encoding: Encoding, bounds: list[tuple[int, int, int]], mask: int | None
) -> list[list[_Token]]:
    """List each text's tokens with their character spans, leaving out the prompt's."""
    tokens = list(enumerate(zip(encoding.sequence_ids, encoding.offsets, strict=True)))
    if mask is not None:
        # The mask token may have absorbed a space at a text's edge.
        del tokens[mask]
    return [
        [
            _Token(token, max(start - first, 0), min(end, last) - first)
            for token, (sequence, (start, end)) in tokens
            # A space's offsets may be trimmed to nothing, and then lie just after it.
            if sequence == wanted and end > first and (start < last or end == last)
        ]
        for wanted, first, last in bounds
    ]


def _align(
    read: list[tuple[str, list[_Token]]], spans: list[list[Span]], kept: list[int]
) -> tuple[list[str], Tensor]:
    """Return the words at each text's `spans`, and the links from the `kept` tokens to them."""
    words: list[str] = []
    links = []
    for (part, tokens), found in zip(read, spans, strict=True):
        first, starts, ends = len(words), [span[0] for span in found], [span[1] for span in found]
        words += [part[start:end] for start, end in found]
        wordy = [_has_letter(word) for word in words[first:]]
        for number, start, end in tokens:
            for word in range(first + bisect_right(ends, start), first + bisect_left(starts, end)):
                # A punctuation token is not linked to the word that it is attached to.
                if _has_letter(part[start:end]) or not wordy[word - first]:
                    links.append((bisect_left(kept, number), word))
    return words, torch.from_numpy(np.array(links, np.int64).reshape(-1, 2).T)


def _has_letter(text: str) -> bool:
    return text[-1:].isalnum() or any(category(character)[0] in "LNM" for character in text)
