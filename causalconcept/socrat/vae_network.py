"""The slides' sentence VAE (Bowman et al., 2016): stacked GRUs, with a latent for each layer."""

import torch
from torch import Tensor, nn

from causalconcept.socrat.vocabulary import END, PAD, UNKNOWN, shift_right

LAYERS = 2


class VaeNetwork(nn.Module):
    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        embedded, latent = width // 2, width // 4
        self.embedding = nn.Embedding(words, embedded)
        nn.init.normal_(self.embedding.weight, std=embedded**-0.5)
        self.encoder = nn.ModuleList(
            nn.GRU(width if layer else embedded, width, batch_first=True) for layer in range(LAYERS)
        )
        self.posterior = nn.ModuleList(nn.Linear(width, 2 * latent) for _ in range(LAYERS))
        self.start = nn.Linear(LAYERS * latent, LAYERS * width)
        self.decoder = nn.GRU(embedded + LAYERS * latent, width, LAYERS, batch_first=True)
        self.out = nn.Linear(width, embedded)

    def encode(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return the posterior's means and standard deviations."""
        states, last, parts = self._embed(ids), (ids != PAD).sum(1) - 1, []
        for layer, posterior in zip(self.encoder, self.posterior, strict=True):
            states, _ = layer(states)
            parts.append(posterior(states[torch.arange(len(ids)), last]).unflatten(1, (2, -1)))
        mean, log_deviation = torch.cat(parts, 2).unbind(1)
        return mean, (log_deviation - 1).exp()

    def loss(self, ids: Tensor, kl_weight: float, word_dropout: float) -> Tensor:
        """Return the negative ELBO per token, with the KL term weighted by `kl_weight`."""
        mean, deviation = self.encode(ids)
        divergence = ((mean**2 + deviation**2 - 1) / 2 - deviation.log()).sum()
        latent = mean + deviation * torch.randn_like(mean)
        dropped = torch.rand(ids.shape, device=ids.device) < word_dropout
        states, _ = self._step(shift_right(ids.masked_fill(dropped, UNKNOWN)), latent, None)
        real = ids != PAD
        reconstruction = nn.functional.cross_entropy(self._logits(states[real]), ids[real])
        return reconstruction + kl_weight * divergence / real.sum()

    def decode(self, latent: Tensor, length: int) -> Tensor:
        """Decode `length` tokens greedily, never choosing padding or the unknown token."""
        ids, state = [torch.full((len(latent), 1), END, device=latent.device)], None
        for _ in range(length):
            states, state = self._step(ids[-1], latent, state)
            logits = self._logits(states)
            logits[..., [PAD, UNKNOWN]] = -torch.inf
            ids.append(logits.argmax(2))
        return torch.cat(ids[1:], 1)

    def _step(self, ids: Tensor, latent: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        if state is None:
            state = self.start(latent).tanh().unflatten(1, (LAYERS, -1)).transpose(0, 1)
        # Every step sees the latent, so that the decoder cannot forget it.
        inputs = torch.cat([self._embed(ids), latent[:, None].expand(-1, ids.shape[1], -1)], 2)
        return self.decoder(inputs, state.contiguous())

    def _embed(self, ids: Tensor) -> Tensor:
        return self.embedding(ids) * self.embedding.embedding_dim**0.5

    def _logits(self, states: Tensor) -> Tensor:
        return self.out(states) @ self.embedding.weight.T
