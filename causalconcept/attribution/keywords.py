"""Selecting the keywords of each concept."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import torch
from torch import Tensor

from causalconcept.attribution.tracing import example, trace
from causalconcept.attribution.words import scaled_word_scores, with_words
from causalconcept.concepts.contract import Concepts
from causalconcept.models.split import Inputs, SplitModel
from causalconcept.runtime.progress import progress
from causalconcept.text.words import plain_word


def keyword_form(word: str) -> str:
    """Normalize a word for counting: lower case, without the punctuation at its ends.

    Args:
        word: A word. A symbol such as $ is kept, and can be a keyword.
    """
    return plain_word(word) or word


def find_keywords(
    texts: Sequence[Sequence[str]],
    scores: Sequence[Tensor],
    thresholds: Tensor,
    *,
    specificity: float = 3,
    is_stop_word: Callable[[str], bool] = lambda _: False,
    limit: int | None = 10,
    form: Callable[[str], str] = keyword_form,
) -> list[dict[str, float]]:
    """Rank each concept's keywords by mass × precision ^ `specificity`.

    A word's mass is the sum over texts of its highest score in excess of the threshold. Its
    precision is the fraction of the texts with the word in which it exceeds the threshold. The
    defaults, which `explain` uses, drop "the" in any language without a stop list, which would hide
    a shortcut such as "however".

    Args:
        texts: The words of each text.
        scores: For each text, the concept scores `[words, concepts]`.
        thresholds: `[concepts]`, of the same dtype as the scores.
        specificity: The exponent of the precision; 0 ranks by mass alone.
        is_stop_word: Whether to leave out a word, given in its `keyword_form`.
        limit: The most keywords per concept, or None for all with a positive weight.
        form: Normalizes a word.

    Returns:
        For each concept, its keywords and their weights, heaviest first.
    """
    if not texts:
        return [{} for _ in thresholds]
    vocabulary: dict[str, int] = {}
    word_ids, excesses = [], []
    for words, score in zip(texts, scores, strict=True):
        ids = [vocabulary.setdefault(form(word), len(vocabulary)) for word in words]
        unique, inverse = torch.tensor(ids, dtype=torch.long).unique(return_inverse=True)
        best = thresholds.new_zeros(len(unique), len(thresholds))
        best.scatter_reduce_(0, inverse[:, None].expand_as(score), score, "amax")
        word_ids.append(unique)
        excesses.append((best - thresholds).relu())
    index, excess = torch.cat(word_ids), torch.cat(excesses)
    zeros = thresholds.new_zeros(len(vocabulary), len(thresholds))
    mass, hits = zeros.index_add(0, index, excess), zeros.index_add(0, index, excess.sign())
    # Add-one smoothing, so that a word seen once does not get a precision of 1.
    weights = (
        mass * (hits / (index.bincount(minlength=len(vocabulary))[:, None] + 1)) ** specificity
    )
    weights[[row for word, row in vocabulary.items() if is_stop_word(word)]] = 0
    names = list(vocabulary)
    ranked = weights.argsort(dim=0, descending=True, stable=True)[:limit].T.tolist()
    return [
        {names[row]: weight[row] for row in rows if weight[row] > 0}
        for rows, weight in zip(ranked, weights.T.tolist(), strict=True)
    ]


def traced_keywords(
    model: SplitModel,
    concepts: Concepts,
    texts: Inputs,
    rows: dict[int, list[int]],
    stop_words: Collection[str] = (),
) -> dict[int, dict[str, float]]:
    """Find the keywords of the paper's Table 2: `find_keywords` on token relevance (§3.3).

    It ranks by mass alone, with a threshold of 0, and breaks ties alphabetically.

    Args:
        model: The split classifier.
        concepts: The fitted concepts.
        texts: The tokenized texts.
        rows: For each concept, the rows of `texts` to read, as from `top_activating_rows`.
        stop_words: Words to leave out, besides those without a letter.
    """
    concepts_of = defaultdict(list)
    for concept, concept_rows in rows.items():
        for row in concept_rows:
            concepts_of[row].append(concept)
    words, scores = [], []
    thresholds = torch.zeros(len(concepts.directions), dtype=torch.double)
    for row, chosen in progress(concepts_of.items(), "keywords", len(concepts_of)):
        text = with_words(texts, row)
        relevance = trace(model, concepts, example(model, texts, row), chosen)
        words.append(text.words)
        scores.append(thresholds.new_zeros(len(text.words), len(thresholds)))
        scores[-1][:, chosen] = scaled_word_scores(relevance, text).T.double()
    found = find_keywords(
        words,
        scores,
        thresholds,
        specificity=0,
        is_stop_word=lambda word: word in stop_words or not any(map(str.isalpha, word)),
        limit=None,
    )
    return {
        concept: dict(sorted(found[concept].items(), key=lambda item: (-item[1], item[0])))
        for concept in rows
    }
