"""The vocabulary of the recurrent networks that are trained from scratch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from causalconcept.socrat.tokens import Unit, tokenize

PAD, END, UNKNOWN = range(3)
# The text of the unknown token. It must tokenize as a single token.
_UNKNOWN_TEXT = {"word": "UNK", "character": "?"}


class Vocabulary:
    """Maps tokens to ids and back. The first ids are `PAD`, `END` and `UNKNOWN`.

    Args:
        tokens: The other tokens, in id order.
        unit: "word" or "character".
    """

    def __init__(self, tokens: Sequence[str], unit: Unit = "word") -> None:
        self.tokens, self.unit = list(tokens), unit
        self._strings = ["", "", _UNKNOWN_TEXT[unit], *tokens]
        self._ids = {token: UNKNOWN + 1 + index for index, token in enumerate(tokens)}

    @classmethod
    def of(cls, texts: Iterable[str], size: int, unit: Unit = "word") -> Self:
        """Build a vocabulary of the most frequent tokens.

        Args:
            texts: The corpus.
            size: The most tokens to keep.
            unit: "word" or "character".
        """
        counts = Counter(token for text in texts for token in _forms(text, unit))
        return cls(sorted(counts, key=lambda token: (-counts[token], token))[:size], unit)

    def __len__(self) -> int:
        return len(self._strings)

    def encode(self, text: str) -> list[int]:
        """Return the token ids of `text`, followed by `END`."""
        return [*(self._ids.get(token, UNKNOWN) for token in _forms(text, self.unit)), END]

    def decode(self, ids: list[int]) -> str:
        """Return the text of `ids`, up to the first `END`."""
        strings = [
            self._strings[token_id] for token_id in ids[: [*ids, END].index(END)] if token_id
        ]
        if self.unit == "character":
            return "".join(strings)
        elided = [len(word) > 1 and word.endswith("'") for word in strings]
        return "".join(
            word + " " * (not tight) for word, tight in zip(strings, elided, strict=True)
        ).strip()


def pad_batch(rows: Iterable[list[int]], device: torch.device) -> Tensor:
    """Pad sequences of token ids into one tensor `[sequences, tokens]`.

    Args:
        rows: The sequences.
        device: Where to put the tensor.
    """
    return pad_sequence(list(map(torch.tensor, rows)), batch_first=True).to(device)


def shift_right(targets: Tensor) -> Tensor:
    """Return the decoder inputs for teacher forcing. `END` doubles as the start token.

    Args:
        targets: Token ids `[sequences, tokens]`.
    """
    return torch.nn.functional.pad(targets[:, :-1], (1, 0), value=END)


def _forms(text: str, unit: Unit) -> list[str]:
    return tokenize(text.lower().replace("’", "'") if unit == "word" else text, unit).words
