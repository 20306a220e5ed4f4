"""Word scores for a classifier from its probabilities alone: SOCRAT's weights, and LIME's."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import Lime
from torch import Tensor

from causalconcept.socrat.perturbations import Perturber
from causalconcept.socrat.regression import regress
from causalconcept.socrat.tokens import presence, tokenize

# From texts to their class probabilities.
Classify = Callable[[list[str]], Tensor]
# That of Ribeiro et al.'s text explainer, on the cosine distance.
KERNEL_WIDTH = 0.25


def socrat_scores(
    classify: Classify, text: str, queries: int, seed: int, perturber: Perturber
) -> list[float]:
    """For each word between spaces, its heaviest token other than punctuation."""
    texts, tokens = [text, *perturber(text, queries - 1, seed)], tokenize(text)
    probabilities = classify(texts).numpy()
    target = probabilities[:, [probabilities[0].argmax()]]
    weights = regress(presence(text, texts, "word"), target)[0][:, 0]
    starts = np.array([start for start, _ in tokens.spans])
    spoken, found = np.array([any(map(str.isalnum, word)) for word in tokens.words]), []
    for word in re.finditer(r"\S+", text):
        own = (word.start() <= starts) & (starts < word.end())
        found.append(float(weights[own & spoken if (own & spoken).any() else own].max()))
    return found


def lime_scores(classify: Classify, text: str, queries: int, seed: int) -> list[float]:
    """As published for text: delete any number of words, and fit a weighted ridge regression."""
    words, generator = text.split(), torch.Generator().manual_seed(seed)

    def forward(masks: Tensor) -> Tensor:
        kept = [[word for word, on in zip(words, mask, strict=True) if on] for mask in masks]
        return classify([" ".join(words) for words in kept])

    def deletions(whole: Tensor, **_: object) -> Iterator[Tensor]:
        yield torch.ones_like(whole)
        while True:
            count = int(torch.randint(1, max(2, len(words)), (), generator=generator))
            yield (torch.randperm(len(words), generator=generator) >= count)[None].float()

    def nearness(_: Tensor, __: Tensor, mask: Tensor, **___: object) -> Tensor:
        return (-(((1 - mask.float().mean().sqrt()) / KERNEL_WIDTH) ** 2) / 2).exp()

    found = Lime(forward, SkLearnRidge(alpha=1.0), nearness, deletions).attribute(
        torch.ones(1, len(words)),
        target=int(classify([text]).argmax()),
        n_samples=queries,
        perturbations_per_eval=queries,
    )
    return found[0].tolist()
