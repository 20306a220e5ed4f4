"""Pooling token scores into word scores, and the paper's causal importance (CI)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.attribution.tracing import example, trace
from causalconcept.concepts.contract import Concepts, input_scores
from causalconcept.errors import InputError
from causalconcept.models.split import Inputs, SplitModel
from causalconcept.text.tokens import Encoded, TokenizedTexts

TOP_CONCEPTS = 3


@dataclass(frozen=True)
class WordImportance:
    words: list[str]
    scores: list[float]
    concepts: list[int]  # those behind the scores, strongest first


def word_scores(token_scores: Tensor, text: Encoded, floor: Tensor | float = 0) -> Tensor:
    """Max-pool token scores into word scores `[words, concepts]`.

    Args:
        token_scores: `[tokens, concepts]`.
        text: The tokenized text, with its words.
        floor: The lowest score, which a word without a token also gets.
    """
    tokens, words = text.links
    scores = token_scores.new_zeros(len(text.words), token_scores.shape[1]) + floor
    index = words[:, None].expand(-1, scores.shape[1])
    return scores.scatter_reduce_(0, index, token_scores[tokens], "amax")


def scaled_word_scores(relevance: Tensor, text: Encoded) -> Tensor:
    """Pool relevance `[concepts, tokens]` to words, and min-max scale each concept's row."""
    if not text.links.numel():
        return relevance.new_zeros(len(relevance), len(text.words))
    floor = relevance[:, text.links[0]].amin(1)
    words = word_scores(relevance.T, text, floor).T.contiguous()
    words -= words.amin(1, keepdim=True)
    return words / words.amax(1, keepdim=True).clamp(min=torch.finfo(words.dtype).tiny)


def with_words(texts: Inputs, row: int) -> Encoded:
    """Return one row's tokens and words, or raise `InputError` if `texts` are images."""
    if not isinstance(texts, TokenizedTexts):
        raise InputError("This classifier reads no words; choose a text classifier.")
    return texts.with_words(row)


@torch.no_grad()
def causal_importance(
    model: SplitModel, concepts: Concepts, texts: Inputs, row: int
) -> WordImportance:
    """Causal importance (§4.2): CI(x_t) = Σᵢ pᵢ(x) s_t(cᵢ), over the text's top three concepts.

    s_t(cᵢ) is the word's relevance, min-max scaled within the text. The concept scores pᵢ(x) are
    taken in absolute value and normalized to sum to 1.

    Args:
        model: The split classifier.
        concepts: The fitted concepts.
        texts: The tokenized texts.
        row: The row index of the text to score.
    """
    text = with_words(texts, row)
    batch = example(model, texts, row)
    scores = input_scores(concepts, model.phi(batch))[0]
    sizes = scores.abs().tolist()
    present = [concept for concept in concepts.explained if sizes[concept] > 0]
    top = sorted(present, key=lambda concept: -sizes[concept])[:TOP_CONCEPTS]
    if not top:
        return WordImportance(text.words, [0.0] * len(text.words), [])
    relevance = trace(model, concepts, batch, top, scores[top].sign())
    weights = scores[top].abs().cpu()
    mixed = weights / weights.sum() @ scaled_word_scores(relevance, text)
    return WordImportance(text.words, mixed.tolist(), top)
