"""Perturbations decoded from a sentence VAE's posterior."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from causalconcept.errors import InputError, check_integer, is_out_of_memory
from causalconcept.models.devices import choose_device
from causalconcept.models.precision import full_precision
from causalconcept.runtime.checkpoints import Checkpoint
from causalconcept.runtime.training import learning_rate_schedule, train_network
from causalconcept.socrat.perturbations import distinct, read_text
from causalconcept.socrat.vae_network import VaeNetwork
from causalconcept.socrat.vocabulary import Vocabulary, pad_batch
from causalconcept.writing.results import write_together

FORMAT = 1
ALPHA = 1.0
# With the ELBO's own weight of 1, the decoder ignores the latent (posterior collapse).
KL_WEIGHT = 0.1
_DECODE_BATCH_SIZE = 128
_LOAD_ERRORS = (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError)


class SentenceVae:
    """A perturber that decodes samples from around a sentence in a VAE's latent space.

    Make one with `train` or `load`. Its samples are lower-case, in-vocabulary words.

    Attributes:
        alpha: Scales the posterior's variance, so more gives samples further from the sentence.
    """

    def __init__(self, network: VaeNetwork, vocabulary: Vocabulary, alpha: float = ALPHA) -> None:
        self._network, self._vocabulary, self.alpha = network.eval(), vocabulary, alpha
        self._device = network.out.weight.device

    @classmethod
    def train(
        cls,
        sentences: Iterable[str],
        *,
        steps: int = 4000,
        width: int = 256,
        vocabulary_size: int = 5000,
        device: str | None = None,
        seed: int = 0,
    ) -> Self:
        """Train a VAE from random weights.

        Args:
            sentences: Texts like those that it is to perturb.
            steps: Optimizer steps, of 64 sentences each.
            width: The GRUs' hidden size.
            vocabulary_size: How many of the most frequent words to keep.
            device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
            seed: Seeds the weights and the batches.
        """
        check_integer("number of steps", steps, 1)
        check_integer("width", width, 4)
        check_integer("vocabulary's size", vocabulary_size, 1)
        texts = [] if isinstance(sentences, str) else [text for text in sentences if text.strip()]
        if not texts:
            raise InputError("There are no sentences to train on; give a list of them.")
        device = choose_device(device)
        with full_precision():
            return cls(*train_vae(texts, steps, width, vocabulary_size, device, seed))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Store the VAE for `load`.

        Args:
            folder: Where to write vae.json and vae.safetensors. It is created if necessary.
        """
        width, tokens = self._network.out.in_features, self._vocabulary.tokens
        config = {"format": FORMAT, "alpha": self.alpha, "width": width, "vocabulary": tokens}
        weights = {
            name: weight.cpu().clone() for name, weight in self._network.state_dict().items()
        }
        files = {"vae.json": [json.dumps(config).encode()], "vae.safetensors": [save(weights)]}
        write_together(Path(folder), files)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, device: str | None = None) -> Self:
        """Open a VAE that `save` stored.

        Args:
            folder: Where it was saved.
            device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
        """
        try:
            config = json.loads(Path(folder, "vae.json").read_bytes())
            newer = config["format"] > FORMAT
            if not newer:
                vocabulary, alpha = Vocabulary(config["vocabulary"]), float(config["alpha"])
                with torch.device("meta"):
                    network = VaeNetwork(len(vocabulary), config["width"])
                network.load_state_dict(load_file(Path(folder, "vae.safetensors")), assign=True)
        except _LOAD_ERRORS as error:
            if is_out_of_memory(error):
                raise
            raise InputError(
                f"The VAE in {folder} is missing or damaged; save it again."
            ) from error
        if newer:
            raise InputError(f"The VAE in {folder} is from a newer causalconcept; upgrade.")
        return cls(network.to(choose_device(device)), vocabulary, alpha)

    def __call__(self, text: str, count: int, seed: int = 0) -> list[str]:
        """Return up to `count` different perturbations of `text`.

        Args:
            text: The text to perturb.
            count: How many to make. A short text may allow fewer.
            seed: Seeds the sampling.
        """
        read_text(text, "word")
        if not 0 <= self.alpha < math.inf:
            raise InputError(f"Alpha cannot be {self.alpha!r}; give a number of 0 or more.")
        ids = self._vocabulary.encode(text)
        # Samples are in lower case, so the text itself is too when it comes back unchanged.
        with full_precision():
            return distinct(self._vocabulary.decode(ids), self._samples(ids, seed), count)

    def _samples(self, ids: list[int], seed: int) -> Iterator[str]:
        mean, deviation = self._network.encode(pad_batch([ids], self._device))
        generator = torch.Generator().manual_seed(seed)
        while True:
            noise = torch.randn(_DECODE_BATCH_SIZE, mean.shape[1], generator=generator)
            latent = mean + self.alpha**0.5 * deviation * noise.to(self._device)
            yield from map(
                self._vocabulary.decode, self._network.decode(latent, len(ids) + 4).tolist()
            )


def train_vae(
    texts: list[str],
    steps: int,
    width: int,
    vocabulary_size: int,
    device: str,
    seed: int,
    checkpoint: Checkpoint | None = None,
    word_dropout: float = 0,
) -> tuple[VaeNetwork, Vocabulary]:
    """Build a vocabulary and train a VAE, with KL annealing over the first half of the steps.

    Args:
        texts: The training sentences.
        steps: The number of optimizer steps.
        width: The GRUs' hidden size.
        vocabulary_size: How many of the most frequent words to keep.
        device: Where to train.
        seed: Seeds the weights and the batches.
        checkpoint: Where to save and resume the training state, or None.
        word_dropout: The share of the decoder's inputs that become the unknown token.
    """
    vocabulary = Vocabulary.of(texts, vocabulary_size)
    rows = list(map(vocabulary.encode, texts))

    def loss(batch: torch.Tensor, step: int) -> torch.Tensor:
        ids = pad_batch((rows[row] for row in batch.tolist()), torch.device(device))
        return network.loss(ids, KL_WEIGHT * min(1, 2 * (step / steps)), word_dropout)

    # By default `fork_rng` initializes every GPU, which fails on one that torch does not support.
    with torch.random.fork_rng([] if device == "cpu" else None), torch.enable_grad():
        torch.manual_seed(seed)
        network = VaeNetwork(len(vocabulary), width).to(device)
        lengths, rate = torch.tensor(list(map(len, rows))), learning_rate_schedule(3e-3, steps)
        train_network(
            network,
            loss,
            lengths,
            rate,
            steps=steps,
            batch_size=64,
            seed=seed,
            checkpoint=checkpoint,
        )
    return network, vocabulary
