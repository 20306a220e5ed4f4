"""Tokens as numbers, for the recurrent networks that are trained from nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from causalconcept.socrat.tokens import Unit, tokenize

PAD, END, UNKNOWN = range(3)
# What an unknown token is written as. It must be one token when it is read again.
_UNKNOWN_TEXT = {"word": "UNK", "character": "?"}


class Vocabulary:
    def __init__(self, tokens: Sequence[str], unit: Unit = "word") -> None:
        self.tokens, self.unit = list(tokens), unit
        self._written = ["", "", _UNKNOWN_TEXT[unit], *tokens]
        self._numbers = {token: UNKNOWN + 1 + place for place, token in enumerate(tokens)}

    @classmethod
    def of(cls, texts: Iterable[str], size: int, unit: Unit = "word") -> Self:
        counts = Counter(token for text in texts for token in _forms(text, unit))
        return cls(sorted(counts, key=lambda token: (-counts[token], token))[:size], unit)

    def __len__(self) -> int:
        return len(self._written)

    def encode(self, text: str) -> list[int]:
        """One number for each token, and then `END`."""
        return [*(self._numbers.get(token, UNKNOWN) for token in _forms(text, self.unit)), END]

    def decode(self, numbers: list[int]) -> str:
        written = [
            self._written[number] for number in numbers[: [*numbers, END].index(END)] if number
        ]
        if self.unit == "character":
            return "".join(written)
        elided = [len(word) > 1 and word.endswith("'") for word in written]
        return "".join(
            word + " " * (not tight) for word, tight in zip(written, elided, strict=True)
        ).strip()


def pad_batch(rows: Iterable[list[int]], device: torch.device) -> Tensor:
    return pad_sequence(list(map(torch.tensor, rows)), batch_first=True).to(device)


def shift_right(targets: Tensor) -> Tensor:
    """What a decoder reads to predict `targets`. `END` also marks the start."""
    return torch.nn.functional.pad(targets[:, :-1], (1, 0), value=END)


def _forms(text: str, unit: Unit) -> list[str]:
    return tokenize(text.lower().replace("’", "'") if unit == "word" else text, unit).words
