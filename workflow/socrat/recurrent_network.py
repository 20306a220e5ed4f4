"""A GRU encoder and decoder with attention (Luong et al., 2015)."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from causalconcept.socrat.vocabulary import END, PAD, shift_right

DROPOUT = 0.1


class RecurrentNetwork(nn.Module):
    def __init__(self, source_words: int, target_words: int, width: int) -> None:
        super().__init__()
        half = width // 2
        self.source = nn.Embedding(source_words, half)
        self.target = nn.Embedding(target_words, half)
        for embedding in (self.source, self.target):
            nn.init.normal_(embedding.weight, std=half**-0.5)
        self.scale = half**0.5
        self.encoder = nn.GRU(half, half, batch_first=True, bidirectional=True)
        self.decoder = nn.GRU(half, width, batch_first=True)
        self.query = nn.Linear(width, width, bias=False)
        self.out = nn.Sequential(
            nn.Dropout(DROPOUT), nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, half)
        )

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        features, _, _ = self._step(shift_right(target), *self._encode(source))
        real = target != PAD
        return nn.functional.cross_entropy(self._logits(features[real]), target[real])

    def attention(self, source: Tensor, target: Tensor) -> Tensor:
        """`[texts, target tokens, source tokens]`."""
        return self._step(shift_right(target), *self._encode(source))[2]

    def generate(self, source: Tensor, length: int) -> Tensor:
        memory, mask, state = self._encode(source)
        ids = torch.full((len(source), 1), END, device=source.device)
        while ids.shape[1] <= length and not (ids[:, 1:] == END).any(1).all():
            features, state, _ = self._step(ids[:, -1:], memory, mask, state)
            ids = torch.cat([ids, self._logits(features).argmax(2)], 1)
        return ids[:, 1:]

    def _encode(self, source: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mask = source != PAD
        embedded, lengths = self.source(source) * self.scale, mask.sum(1).cpu()
        states, last = self.encoder(pack_padded_sequence(embedded, lengths, True, False))
        return pad_packed_sequence(states, True)[0], mask, torch.cat([*last], 1)[None]

    def _step(
        self, ids: Tensor, memory: Tensor, mask: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        states, state = self.decoder(self.target(ids) * self.scale, state)
        scores = self.query(states) @ memory.mT / memory.shape[2] ** 0.25
        attention = scores.masked_fill(~mask[:, None], -torch.inf).softmax(2)
        return torch.cat([states, attention @ memory], 2), state, attention

    def _logits(self, features: Tensor) -> Tensor:
        return self.out(features) @ self.target.weight.T
