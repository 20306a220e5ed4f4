"""Nearest neighbours of words in a model's input embeddings."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from causalconcept.models.network import NetworkPredictor
from causalconcept.models.predictor import Predictor

# This share of the vocabulary counts as a word's nearest neighbours.
_NEAR = 0.002
_SEARCHED = 100
_STEM = 4


class EmbeddingIndex:
    """Cosine similarity between words, in the mean-centred embedding matrix."""

    def __init__(self, table: Tensor, tokenizer: Any) -> None:
        self._table, self._mean, self._tokenizer = table, table.mean(0), tokenizer
        self._norms = torch.cat([(part - self._mean).norm(dim=1) for part in table.split(4096)])
        self._thresholds: dict[str, float] = {}

    @classmethod
    def of(cls, predictor: Predictor) -> "EmbeddingIndex | None":
        """Return None for a black box, or for a network without a token embedding matrix."""
        if not isinstance(predictor, NetworkPredictor):
            return None
        tokenizer = predictor.encoder.tokenizer
        size = max(tokenizer.get_vocab().values()) + 1
        for module in predictor.parity.network.modules():
            if isinstance(module, nn.Embedding) and len(module.weight) >= size:
                return cls(module.weight.detach()[:size], tokenizer)
        return None

    def are_near(self, word: str, other: str) -> bool:
        """Whether two words are mutual nearest neighbours.

        One direction is not enough, as fine-tuning pulls a cue towards its class's words.
        """
        cosine = float(self._vector(word) @ self._vector(other))
        return cosine >= max(self._threshold(word), self._threshold(other)) - 1e-6

    def _threshold(self, word: str) -> float:
        """The cosine of the farthest token that is still one of the word's nearest neighbours."""
        if word not in self._thresholds:
            cosines = self._cosines(self._vector(word))
            count = min(len(cosines), max(3, round(_NEAR * len(cosines))))
            self._thresholds[word] = float(cosines.topk(count).values[-1])
        return self._thresholds[word]

    def nearest(self, words: Sequence[str], count: int) -> list[str]:
        """The single-token words nearest to the mean of `words`, without their inflections.

        The pieces of a longer word do not mean what it does, so those words are left out.
        """
        if not (whole := [self._vector(word) for word in words if len(self._tokens(word)) == 1]):
            return []
        cosines = self._cosines(normalize(torch.stack(whole).sum(0), dim=0))
        stems, found = {word[:_STEM].lower() for word in words}, []
        for token in cosines.topk(min(_SEARCHED, len(cosines))).indices.tolist():
            word = self._tokenizer.decode([token]).strip()
            is_new = not word.lower().startswith(tuple(stems))
            if word.isalpha() and len(word) > 2 and is_new and self._tokens(word) == [token]:
                stems.add(word[:_STEM].lower())
                found.append(word)
        return found[:count]

    def _tokens(self, word: str) -> list[int]:
        return self._tokenizer.encode(f" {word}", add_special_tokens=False).ids

    def _vector(self, word: str) -> Tensor:
        return normalize((self._table[self._tokens(word)] - self._mean).sum(0), dim=0)

    def _cosines(self, unit: Tensor) -> Tensor:
        return (self._table @ unit - self._mean @ unit) / self._norms.clamp(min=1e-12)
