"""β-TCVAE (Chen et al., 2018), on the loss of pythae's model, with its seeds trained together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from pythae.models import BetaTCVAE, BetaTCVAEConfig
from pythae.models.nn import BaseDecoder, BaseEncoder
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, Concepts, upward_signs
from causalconcept.concepts.mlp import HIDDEN_UNITS, Mlp, mean_and_scale
from causalconcept.concepts.stacked_layers import StackedMlp, stacks_of
from causalconcept.concepts.stacked_seeds import SeedStackingMethod, minimize_stack
from causalconcept.errors import MethodFailedError
from causalconcept.runtime.matmuls import fast_matmuls

SLOPE_SAMPLE = 4096
# The loss is quadratic in the batch size, so a batch of tokens is capped.
LARGE_BATCH = 128


@dataclass(frozen=True)
class Latents(Concepts):
    """The posterior means as scores. Inputs are standardized, so one β suits every layer."""

    mean: Tensor
    scale: Tensor
    encoder: Mlp  # outputs the means, then the log variances
    decoder: Mlp
    slopes: Tensor

    def encode(self, values: Tensor) -> Tensor:
        return self.encoder((values - self.mean) / self.scale).chunk(2, -1)[0]

    def decode(self, scores: Tensor) -> Tensor:
        return self.decoder(scores) * self.scale + self.mean

    @property
    def directions(self) -> Tensor:
        return self.slopes


class _Model(BetaTCVAE):
    """pythae's model, with its density rearranged to pass half as often over a batch's pairs."""

    def _compute_log_gauss_density(self, z: Tensor, mu: Tensor, log_var: Tensor) -> Tensor:
        peak, scaled = (log_var + math.log(2 * math.pi)) / -2, (z - mu) * (log_var / -2).exp()
        return torch.addcmul(peak, scaled, scaled, value=-0.5)


def stacked_losses(
    model: BetaTCVAE,
    encoder: StackedMlp,
    decoder: StackedMlp,
    batch: Tensor,
    noise: Tensor,
    rows: int,
) -> Tensor:
    """Return each fit's loss, as the model's own forward pass would with these networks.

    Args:
        model: Supplies the loss.
        encoder: Outputs the means, then the log variances.
        decoder: Has no final sigmoid, unlike pythae's, as activations can be negative.
        batch: `[fits, batch, width]`.
        noise: Standard normal, `[fits, concepts, batch]`.
        rows: The size of the data set.
    """
    # With the batch as the innermost axis in memory, the loss's pairwise densities vectorize.
    mean, log_variance = encoder(batch).mT.contiguous().chunk(2, 1)
    latents = (mean + (log_variance / 2).exp() * noise).mT
    losses = torch.vmap(model.loss_function, in_dims=(0, 0, 0, 0, 0, None))
    return losses(decoder(latents.contiguous()), batch, mean.mT, log_variance.mT, latents, rows)[0]


@dataclass(frozen=True)
class BetaTcvae(SeedStackingMethod):
    """A β-TCVAE on the activations, with one latent per concept.

    Args:
        beta: The weight of the total correlation. 6 is Chen et al.'s value, and 1 is a plain VAE.
        hidden_units: The width of the encoder's and the decoder's hidden layer.
        max_gradient_norm: The limit for gradient clipping, or None. At a high learning rate, one
            gradient spike can collapse the variances to 0.
    """

    concepts_class = Latents
    beta: float = 6.0
    hidden_units: int = HIDDEN_UNITS
    max_gradient_norm: float | None = None

    def fit_seeds(
        self, train: Activations, n_concepts: int, budget: Budget, seeds: Sequence[int]
    ) -> list[Latents]:
        # All seeds share the sample, which may take 400 MB.
        sample = budget.sample(train, seed=0)
        mean, scale = mean_and_scale(sample)
        if min(len(sample), budget.batch_size) < 2 or scale == 0:
            raise MethodFailedError("it needs batches of two or more different activations")
        size = max(budget.batch_size, min(budget.batch_positions(train), LARGE_BATCH))
        data, budget = (sample - mean) / scale, replace(budget, batch_size=size)
        fits = [
            Latents(mean, scale, *networks, slopes=torch.empty(0))
            # A step touches about three times the memory of a bottleneck's.
            for stack in stacks_of(seeds, 3 * size, train.device)
            for networks in self._train(data, n_concepts, budget, stack)
        ]
        for latents in fits if train.lengths.max() > 1 else ():
            signs = upward_signs(latents.encode(sample))
            latents.encoder.output_weight[:n_concepts] *= signs[:, None]
            latents.encoder.output_bias[:n_concepts] *= signs
            latents.decoder.hidden_weight.mul_(signs)
        return [replace(fit, slopes=_mean_slopes(fit, sample[:SLOPE_SAMPLE])) for fit in fits]

    def _train(
        self, data: Tensor, n_concepts: int, budget: Budget, seeds: Sequence[int]
    ) -> list[tuple[Mlp, Mlp]]:
        width, generators = data.shape[1], [torch.Generator().manual_seed(seed) for seed in seeds]
        encoder, decoder = (
            StackedMlp(
                [Mlp.random(ins, self.hidden_units, outs, g, data.device) for g in generators]
            )
            for ins, outs in ((width, 2 * n_concepts), (n_concepts, width))
        )
        config = BetaTCVAEConfig(input_dim=(width,), latent_dim=n_concepts, beta=self.beta)
        model = _Model(config, BaseEncoder(), BaseDecoder())

        def loss(batch: Tensor) -> Tensor:
            noise = [torch.randn(n_concepts, batch.shape[1], generator=g) for g in generators]
            stacked = torch.stack(noise).to(data.device, non_blocking=True)
            return stacked_losses(model, encoder, decoder, batch, stacked, len(data))

        weights = [*encoder.weights, *decoder.weights]
        with fast_matmuls(budget.batch_size * width):
            minimize_stack(loss, weights, data, budget, generators, self.max_gradient_norm)
        return list(zip(encoder.unstacked(), decoder.unstacked(), strict=True))


def _mean_slopes(latents: Latents, sample: Tensor) -> Tensor:
    """Return the decoder's mean Jacobian `[concepts, width]`, by central differences."""
    scores = latents.encode(sample)
    units = torch.eye(scores.shape[1], device=scores.device)
    return torch.stack(
        [
            (latents.decode(scores + unit / 2) - latents.decode(scores - unit / 2)).mean(0)
            for unit in units
        ]
    )
