"""β-TCVAE (Chen et al., 2018), with pythae's model and loss. Its trainer would write pickles."""

from dataclasses import dataclass, replace

import torch
from pythae.models import BetaTCVAE, BetaTCVAEConfig
from pythae.models.base.base_utils import ModelOutput
from pythae.models.nn import BaseDecoder, BaseEncoder
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.adam import minimize
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts, upward_signs
from causalconcept.concepts.mlp import HIDDEN_UNITS, Mlp, mean_and_scale
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head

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


class _Encoder(BaseEncoder):
    def __init__(self, network: Mlp) -> None:
        super().__init__()
        self.network = network

    def forward(self, values: Tensor) -> ModelOutput:
        mean, log_variance = self.network(values).chunk(2, -1)
        return ModelOutput(embedding=mean, log_covariance=log_variance)


class _Decoder(BaseDecoder):
    """A decoder without pythae's final sigmoid, which cannot output negative activations."""

    def __init__(self, network: Mlp) -> None:
        super().__init__()
        self.network = network

    def forward(self, latent: Tensor) -> ModelOutput:
        return ModelOutput(reconstruction=self.network(latent))


@dataclass(frozen=True)
class BetaTcvae(ConceptMethod):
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

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Latents:
        sample = budget.sample(train, seed)
        mean, scale = mean_and_scale(sample)
        if min(len(sample), budget.batch_size) < 2 or scale == 0:
            raise MethodFailedError("it needs batches of two or more different activations")
        generator = torch.Generator().manual_seed(seed)
        width, hidden = train.width, self.hidden_units
        encoder = Mlp.random(width, hidden, 2 * n_concepts, generator, train.device)
        decoder = Mlp.random(n_concepts, hidden, width, generator, train.device)
        config = BetaTCVAEConfig(input_dim=(width,), latent_dim=n_concepts, beta=self.beta)
        model = BetaTCVAE(config, _Encoder(encoder), _Decoder(decoder))
        parameters = [*encoder.parameters, *decoder.parameters]
        size = max(budget.batch_size, min(budget.batch_positions(train), LARGE_BATCH))
        data, budget = (sample - mean) / scale, replace(budget, batch_size=size)

        def loss(batch: Tensor) -> Tensor:
            return model({"data": batch}, dataset_size=len(data)).loss

        # pythae draws its noise from the global RNG.
        with torch.random.fork_rng([data.device] if data.is_cuda else []):
            torch.manual_seed(seed)
            minimize(loss, parameters, data, budget, generator, self.max_gradient_norm)
        latents = Latents(mean, scale, encoder, decoder, slopes=torch.empty(0))
        if train.lengths.max() > 1:
            signs = upward_signs(latents.encode(sample))
            encoder.output_weight[:n_concepts] *= signs[:, None]
            encoder.output_bias[:n_concepts] *= signs
            decoder.hidden_weight.mul_(signs)
        return replace(latents, slopes=_mean_slopes(latents, sample[:SLOPE_SAMPLE]))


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
