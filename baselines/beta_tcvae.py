"""β-TCVAE (Chen et al., 2018): pythae's model and loss, in a loop that writes no pickles."""

from dataclasses import dataclass, replace
from itertools import islice

import torch
from pythae.models import BetaTCVAE, BetaTCVAEConfig
from pythae.models.base.base_utils import ModelOutput
from pythae.models.nn import BaseDecoder, BaseEncoder
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.adam import Adam
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts, upward_signs
from causalconcept.concepts.mlp import HIDDEN_UNITS, Mlp, mean_and_scale
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head
from causalconcept.runtime.batching import shuffled_batches
from causalconcept.runtime.progress import progress

SLOPE_SAMPLE = 4096
# The loss compares all pairs in a batch, so a batch of every token of many texts is out of reach.
LARGE_BATCH = 128


@dataclass(frozen=True)
class Latents(Concepts):
    """The networks see standardised activations, so β means the same at every layer."""

    mean: Tensor
    scale: Tensor
    encoder: Mlp  # gives the means, then the log variances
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
    """pythae's own ends in a sigmoid, which cannot reach negative activations."""

    def __init__(self, network: Mlp) -> None:
        super().__init__()
        self.network = network

    def forward(self, latent: Tensor) -> ModelOutput:
        return ModelOutput(reconstruction=self.network(latent))


@dataclass(frozen=True)
class BetaTcvae(ConceptMethod):
    concepts_class = Latents
    beta: float = 6.0  # Chen et al.'s; pythae's default of 1 is a plain VAE
    hidden_units: int = HIDDEN_UNITS
    # At a high learning rate, one spike in the gradient can drive the variances to 0.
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
        standardised = (sample - mean) / scale
        budget = replace(budget, batch_size=size)
        _train(model, parameters, standardised, budget, self.max_gradient_norm, generator)
        latents = Latents(mean, scale, encoder, decoder, slopes=torch.empty(0))
        if train.lengths.max() > 1:
            signs = upward_signs(latents.encode(sample))
            encoder.output_weight[:n_concepts] *= signs[:, None]
            encoder.output_bias[:n_concepts] *= signs
            decoder.hidden_weight.mul_(signs)
        return replace(latents, slopes=_mean_slopes(latents, sample[:SLOPE_SAMPLE]))


def _train(
    model: BetaTCVAE,
    parameters: list[Tensor],
    data: Tensor,
    budget: Budget,
    max_gradient_norm: float | None,
    generator: torch.Generator,
) -> None:
    optimiser = Adam([parameter.requires_grad_() for parameter in parameters], budget.learning_rate)
    batches = shuffled_batches(torch.ones(len(data)), budget.batch_size, generator)
    steps = budget.steps + budget.warmup_steps
    # pythae draws its noise from the global generator.
    with torch.random.fork_rng([data.device] if data.is_cuda else []):
        torch.manual_seed(generator.initial_seed())
        for rows in progress(islice(batches, steps), "β-TCVAE", steps):
            model({"data": data[rows]}, dataset_size=len(data)).loss.backward()
            if max_gradient_norm:
                torch.nn.utils.clip_grad_norm_(parameters, max_gradient_norm)
            optimiser.step()
            optimiser.zero_grad()
    for parameter in parameters:
        parameter.requires_grad_(False)


def _mean_slopes(latents: Latents, sample: Tensor) -> Tensor:
    """The mean change in the decoded activation for one more unit of each score."""
    scores = latents.encode(sample)
    units = torch.eye(scores.shape[1], device=scores.device)
    return torch.stack(
        [
            (latents.decode(scores + unit / 2) - latents.decode(scores - unit / 2)).mean(0)
            for unit in units
        ]
    )
