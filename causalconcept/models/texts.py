"""Texts as tokens, and the way back from tokens to whole words."""

import re
from bisect import bisect_right
from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from causalconcept.models.split import Batch

NO_WORD = -1
_CHUNK_ROWS = 2000


class TokenizedTexts:
    """Texts, each after `prefix` and cut to `max_length` tokens."""

    def __init__(
        self, texts: Sequence[str], tokenizer: Tokenizer, max_length: int, prefix: str = ""
    ) -> None:
        self.texts = list(texts)
        self.prefix = prefix
        self.tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(max_length)
        # A "[SEP]" that somebody typed is text, not an instruction to the model.
        self.tokenizer.encode_special_tokens = True
        self.ids = [
            torch.tensor(encoding.ids)
            for start in range(0, len(self.texts), _CHUNK_ROWS)
            for encoding in self.tokenizer.encode_batch_fast(
                [prefix + text for text in self.texts[start : start + _CHUNK_ROWS]]
            )
        ]
        self.lengths = torch.tensor([len(ids) for ids in self.ids])

    def batch(self, rows: Tensor) -> Batch:
        # The mask hides padding from every model here, so its token id does not matter.
        ids = pad_sequence([self.ids[row] for row in rows.tolist()], batch_first=True)
        return Batch(ids, torch.arange(ids.shape[1]) < self.lengths[rows, None])

    def words(self, row: int) -> tuple[list[str], Tensor]:
        """The words of `text.split()` that the model read, and each token's index among them.

        Special tokens, the prefix and punctuation that clings to a word get `NO_WORD`.
        """
        text = self.prefix + self.texts[row]
        words = list(re.compile(r"\S+").finditer(text, len(self.prefix)))
        starts = [word.start() for word in words]
        encoding = self.tokenizer.encode(text)
        owners = []
        for (start, end), special in zip(
            encoding.offsets, encoding.special_tokens_mask, strict=True
        ):
            piece = text[start:end]
            index = bisect_right(starts, end - 1) - 1
            if special or index < 0 or not piece.strip():
                owners.append(NO_WORD)
            else:
                clings = _has_letter(words[index][0]) and not _has_letter(piece)
                owners.append(NO_WORD if clings else index)
        read = max(owners, default=NO_WORD) + 1
        return [word[0] for word in words[:read]], torch.tensor(owners, dtype=torch.long)


def _has_letter(text: str) -> bool:
    return any(character.isalnum() for character in text)
