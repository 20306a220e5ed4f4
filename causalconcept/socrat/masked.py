"""Perturbations in which a masked language model has replaced some words."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from causalconcept.errors import InputError
from causalconcept.models import pretrained
from causalconcept.models.devices import choose_device
from causalconcept.models.precision import full_precision
from causalconcept.socrat.perturbations import distinct, read_text, sample_positions
from causalconcept.socrat.tokens import Tokens, tokenize

DEFAULT_MODEL = "distilbert/distilbert-base-uncased"
CANDIDATES = 20
# Above 1, so that the likeliest word does not dominate the samples.
TEMPERATURE = 2.0
CONTEXT_TOKENS = 16
_BATCH_SIZE = 32


class MaskedWords:
    """A perturber that replaces up to a third of the tokens by words that fit their context.

    The model reads the text once for each token, however many perturbations are asked for.

    Args:
        model: The hub id or folder of a masked language model for the text's language.
        device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
        trust_remote_code: Let the model run code of its own.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        device: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        name, self._device = os.fspath(model), choose_device(device)
        self._tokenizer = pretrained.load_tokenizer(name, trust_remote_code)
        self._network: Any = pretrained.load_masked(name, trust_remote_code).to(self._device)
        if self._tokenizer.mask_token is None:
            raise InputError(f"{name} has no mask token; give a masked language model, like BERT.")

    def __call__(self, text: str, count: int, seed: int = 0) -> list[str]:
        """Return up to `count` different perturbations of `text`.

        Args:
            text: The text to perturb.
            count: How many to make. A short text may allow fewer.
            seed: Seeds the sampling.
        """
        tokens = read_text(text, "word")
        return distinct(text, self._samples(tokens, np.random.default_rng(seed)), count)

    def _samples(self, tokens: Tokens, rng: np.random.Generator) -> Iterator[str]:
        candidates = list(self._candidates(tokens))
        for positions in sample_positions(len(tokens), rng):
            changes = {}
            for position in positions:
                words, probabilities = candidates[position]
                changes[position] = words[rng.choice(len(words), p=probabilities)]
            yield tokens.replaced(changes)

    def _candidates(self, tokens: Tokens) -> Iterator[tuple[list[str], np.ndarray]]:
        """Yield each token's replacement words and their sampling probabilities."""
        masked = [self._masked(tokens, position) for position in range(len(tokens))]
        batches = (
            masked[start : start + _BATCH_SIZE] for start in range(0, len(masked), _BATCH_SIZE)
        )
        logits = torch.cat([self._logits(batch) for batch in batches])
        for old, row in zip(tokens.words, logits, strict=True):
            ranked = row.topk(min(len(row), 10 * CANDIDATES))
            top_words: dict[str, float] = {}
            for logit, token_id in zip(
                ranked.values.tolist(), ranked.indices.tolist(), strict=True
            ):
                word = self._word(token_id)
                if word and word.casefold() != old.casefold() and len(top_words) < CANDIDATES:
                    top_words.setdefault(
                        word[0].upper() + word[1:] if old.istitle() else word, logit
                    )
            scores = torch.tensor(list(top_words.values()) or [0.0], dtype=torch.float64)
            yield list(top_words) or [""], (scores / TEMPERATURE).softmax(0).numpy()

    def _masked(self, tokens: Tokens, position: int) -> str:
        first, last = (
            max(0, position - CONTEXT_TOKENS),
            min(len(tokens) - 1, position + CONTEXT_TOKENS),
        )
        (start, end), text, mask = tokens.spans[position], tokens.text, self._tokenizer.mask_token
        # Truncated, so that a run of letters without spaces cannot overflow the model.
        before, after = text[tokens.spans[first][0] : start], text[end : tokens.spans[last][1]]
        return before[-120:].replace(mask, " ") + mask + after[:120].replace(mask, " ")

    @full_precision()
    def _logits(self, texts: list[str]) -> Tensor:
        batch = self._tokenizer(texts, padding=True, return_tensors="pt").to(self._device)
        at_mask = batch.input_ids == self._tokenizer.mask_token_id
        # The vocabulary's logits at every other position would cost a third of the time.
        last = self._network.get_output_embeddings()
        with last.register_forward_pre_hook(lambda _, given: (given[0][at_mask],)):
            logits = self._network(**batch).logits
        return (logits[at_mask] if logits.dim() == 3 else logits).cpu()

    def _word(self, token_id: int) -> str:
        """Decode a token, or return "" for a special token or a subword continuation."""
        word = "" if token_id in self._special else self._tokenizer.decode([token_id]).strip()
        return word if len(tokenize(word)) == 1 and "\ufffd" not in word else ""

    @cached_property
    def _special(self) -> set[int]:
        return set(self._tokenizer.all_special_ids)
