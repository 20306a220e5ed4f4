"""The causal importance (CI) of each word, and each concept's keywords."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.attribution.tracing import example, trace
from causalconcept.concepts.contract import Concepts, input_scores
from causalconcept.models.split import SplitModel
from causalconcept.models.texts import NO_WORD, TokenizedTexts
from causalconcept.runtime.progress import progress
from causalconcept.text.words import plain_word

TOP_CONCEPTS = 3


@dataclass(frozen=True)
class WordImportance:
    words: list[str]
    scores: list[float]
    concepts: list[int]  # those behind the scores, strongest first


def word_scores(token_scores: Tensor, owners: Tensor, n_words: int) -> Tensor:
    """`[concepts, words]`: each word takes its best token, then each concept spans 0 to 1."""
    owned = owners != NO_WORD
    scores = token_scores[:, owned]
    if not n_words:
        return scores
    words = scores.amin(1, keepdim=True).repeat(1, n_words)
    words.scatter_reduce_(1, owners[owned].expand_as(scores), scores, "amax")
    words -= words.amin(1, keepdim=True)
    return words / words.amax(1, keepdim=True).clamp(min=torch.finfo(words.dtype).tiny)


@torch.no_grad()
def causal_importance(
    model: SplitModel, concepts: Concepts, texts: TokenizedTexts, row: int
) -> WordImportance:
    """CI of §4.2: the top three concepts' word scores, with weights that sum to 1."""
    words, owners = texts.words(row)
    batch = example(model, texts, row)
    scores = input_scores(concepts, model.phi(batch))[0]
    sizes = scores.abs().tolist()
    present = [concept for concept in concepts.explained if sizes[concept] > 0]
    top = sorted(present, key=lambda concept: -sizes[concept])[:TOP_CONCEPTS]
    if not top:
        return WordImportance(words, [0.0] * len(words), [])
    relevance = trace(model, concepts, batch, top, scores[top].sign())
    weights = scores[top].abs().cpu()
    mixed = weights / weights.sum() @ word_scores(relevance, owners, len(words))
    return WordImportance(words, mixed.tolist(), top)


def keywords(
    model: SplitModel,
    concepts: Concepts,
    texts: TokenizedTexts,
    rows: dict[int, list[int]],
    stop_words: Collection[str] = (),
) -> dict[int, dict[str, float]]:
    """For each concept, words by weight: the sum over its `rows` of a word's best score in each."""
    concepts_of = defaultdict(list)
    for concept, its_rows in rows.items():
        for row in its_rows:
            concepts_of[row].append(concept)
    weights: dict[int, dict[str, float]] = {concept: defaultdict(float) for concept in rows}
    for row, chosen in progress(concepts_of.items(), "keywords", len(concepts_of)):
        words, owners = texts.words(row)
        relevance = trace(model, concepts, example(model, texts, row), chosen)
        for concept, scores in zip(chosen, word_scores(relevance, owners, len(words)), strict=True):
            ascending = sorted(zip(scores.tolist(), map(plain_word, words), strict=True))
            for word, best in {word: score for score, word in ascending}.items():
                if best > 0 and any(map(str.isalpha, word)) and word not in stop_words:
                    weights[concept][word] += best
    return {
        concept: dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))
        for concept, found in weights.items()
    }
