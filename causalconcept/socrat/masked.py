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
from causalconcept.socrat.perturbations import distinct, places_to_change, read_text
from causalconcept.socrat.tokens import Tokens, tokenize

DEFAULT_MODEL = "distilbert/distilbert-base-uncased"
CANDIDATES = 20
# Above 1, so that the one likeliest word does not take all the draws.
TEMPERATURE = 2.0
CONTEXT_TOKENS = 16
_AT_ONCE = 32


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
        """Give up to `count` different perturbations of `text`.

        Args:
            text: The text to perturb.
            count: How many to make. A short text may allow fewer.
            seed: Decides which are drawn.
        """
        tokens = read_text(text, "word")
        return distinct(text, self._drawn(tokens, np.random.default_rng(seed)), count)

    def _drawn(self, tokens: Tokens, generator: np.random.Generator) -> Iterator[str]:
        offers = list(self._offers(tokens))
        for places in places_to_change(len(tokens), generator):
            changes = {}
            for place in places:
                words, chances = offers[place]
                changes[place] = words[generator.choice(len(words), p=chances)]
            yield tokens.replaced(changes)

    def _offers(self, tokens: Tokens) -> Iterator[tuple[list[str], np.ndarray]]:
        """For each token, the words that may take its place, and their chances."""
        masked = [self._masked(tokens, place) for place in range(len(tokens))]
        batches = (masked[start : start + _AT_ONCE] for start in range(0, len(masked), _AT_ONCE))
        logits = torch.cat([self._logits(batch) for batch in batches])
        for old, row in zip(tokens.words, logits, strict=True):
            ranked = row.topk(min(len(row), 10 * CANDIDATES))
            offered: dict[str, float] = {}
            for logit, number in zip(ranked.values.tolist(), ranked.indices.tolist(), strict=True):
                word = self._word(number)
                if word and word.casefold() != old.casefold() and len(offered) < CANDIDATES:
                    offered.setdefault(word[0].upper() + word[1:] if old.istitle() else word, logit)
            scores = torch.tensor(list(offered.values()) or [0.0], dtype=torch.float64)
            yield list(offered) or [""], (scores / TEMPERATURE).softmax(0).numpy()

    def _masked(self, tokens: Tokens, place: int) -> str:
        first, last = max(0, place - CONTEXT_TOKENS), min(len(tokens) - 1, place + CONTEXT_TOKENS)
        (start, end), text, mask = tokens.spans[place], tokens.text, self._tokenizer.mask_token
        # Cut, so that a run of letters without spaces cannot overflow the model.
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

    def _word(self, number: int) -> str:
        """Empty for a special token, and for a piece that WordPiece puts inside a word."""
        word = "" if number in self._special else self._tokenizer.decode([number]).strip()
        return word if len(tokenize(word)) == 1 and "\ufffd" not in word else ""

    @cached_property
    def _special(self) -> set[int]:
        return set(self._tokenizer.all_special_ids)
