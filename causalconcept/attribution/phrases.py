"""Naming concepts by words, marks and phrases."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from causalconcept.attribution.keywords import find_keywords, keyword_form
from causalconcept.text.tokens import Encoded

_LONGEST, _LEAST_TEXTS = 8, 3
# A run of terms is a phrase if its rarest term is in it this often where the concept fires.
_COHESION = 0.6
_WINDOWS = ((-1, 1), (0, 2), (-2, 1), (-1, 2), (0, 3))
# A keyword is listed if it has this share of the best one's weight.
_LEAST_WEIGHT = 0.05


class _Text(NamedTuple):
    terms: list[str]
    words: list[int]  # for each term, the index of the word that it is part of
    scores: Tensor

    def phrase(self, start: int, end: int) -> str:
        parts = groupby(range(start, end), self.words.__getitem__)
        return " ".join("".join(self.terms[index] for index in word) for _, word in parts)


def name_concepts(
    texts: Sequence[Encoded],
    scores: Sequence[Tensor],
    thresholds: Tensor,
    contexts: Collection[int],
) -> list[list[str]]:
    """Return each concept's keywords, best first.

    Args:
        texts: The tokenized texts.
        scores: For each text, the concept scores `[terms, concepts]`.
        thresholds: `[concepts]`.
        contexts: The concepts that depend on context, and are named by words with their neighbours.
    """
    read = [
        _Text(list(map(keyword_form, text.by_terms().words)), text.term_words().tolist(), own)
        for text, own in zip(texts, scores, strict=True)
    ]
    weights = find_keywords(*_with_phrases(read, thresholds), thresholds, form=str)
    names = list(map(_heaviest, weights))
    for concept in contexts:
        names[concept] = _contexts(read, concept, thresholds) or names[concept]
    return names


def typical_terms(texts: Sequence[Encoded], present: Tensor) -> list[str]:
    """Name a concept that fires on no word by the terms that are typical of its texts.

    Args:
        texts: The tokenized texts.
        present: Whether each has the concept.
    """
    terms = [text.by_terms().words for text in texts]
    scores = [has.float().expand(len(own), 1) for own, has in zip(terms, present, strict=True)]
    return list(find_keywords(terms, scores, torch.zeros(1))[0])


def without_repeats(names: list[list[str]]) -> list[list[str]]:
    """Leave a word whose pieces are in several concepts to the one that ranks it highest.

    Args:
        names: Each concept's keywords. One that would be left without any keeps them.
    """
    best = {
        word: concept
        for _, concept, word in sorted(
            ((own.index(word), index, word) for index, own in enumerate(names) for word in own),
            reverse=True,
        )
    }
    return [[word for word in own if best[word] == index] or own for index, own in enumerate(names)]


def _heaviest(weights: dict[str, float]) -> list[str]:
    return [name for name in weights if weights[name] >= _LEAST_WEIGHT * max(weights.values())]


def _with_phrases(texts: list[_Text], thresholds: Tensor) -> tuple[list[list[str]], list[Tensor]]:
    """Move a concept's scores from terms that nearly always fire together to their phrase."""
    runs = [list(_runs(text.scores > thresholds)) for text in texts]
    counts: Counter[tuple[int, str]] = Counter()
    for text, own in zip(texts, runs, strict=True):
        for concept, start, end in own:
            counts.update((concept, term) for term in text.terms[start:end])
            counts[concept, text.phrase(start, end)] += 1 < end - start <= _LONGEST
    items, scores = [list(text.terms) for text in texts], [text.scores.clone() for text in texts]
    for row, (text, own) in enumerate(zip(texts, runs, strict=True)):
        for concept, start, end in (run for run in own if run[2] - run[1] > 1):
            rarest = min(counts[concept, term] for term in text.terms[start:end])
            phrase = text.phrase(start, end)
            if counts[concept, phrase] >= max(_LEAST_TEXTS, _COHESION * rarest):
                items[row].append(phrase)
                scores[row] = torch.cat([scores[row], torch.zeros_like(thresholds)[None]])
                scores[row][-1, concept] = text.scores[start:end, concept].max()
                scores[row][start:end, concept] = 0
    return items, scores


def _runs(fires: Tensor) -> Iterator[tuple[int, int, int]]:
    """Yield the concept, start and end of each run of terms at which a concept fires."""
    pairs = enumerate(fires.T.nonzero().tolist())
    for (concept, _), run in groupby(pairs, lambda pair: (pair[1][0], pair[1][1] - pair[0])):
        terms = [term for _, (_, term) in run]
        yield concept, terms[0], terms[-1] + 1


def _contexts(texts: list[_Text], concept: int, thresholds: Tensor) -> list[str]:
    """Rank the n-grams around the concept's terms. An ellipsis marks a first or last term."""
    own = {
        text.terms[index]
        for text in texts
        for index in (text.scores[:, concept] > thresholds[concept]).nonzero()[:, 0].tolist()
    }
    items, scores = [], []
    for text in texts:
        found, length = [], len(text.terms)
        for index in (index for index, term in enumerate(text.terms) if term in own):
            spans = ((index + before, index + after) for before, after in _WINDOWS)
            names = [text.phrase(start, end) for start, end in spans if 0 <= start < end <= length]
            names += [f"{text.terms[index]} …"] * (index == 0)
            names += [f"… {text.terms[index]}"] * (index == length - 1)
            found += [(name, index) for name in names]
        if found:
            items.append([name for name, _ in found])
            scores.append(text.scores[[index for _, index in found], concept, None])
    (weights,) = find_keywords(items, scores, thresholds[concept, None], form=str)
    listed = _heaviest(weights)
    # An edge that ranks below a neighbour is where that neighbour happened to stand.
    return listed[:1] + [name for name in listed[1:] if "…" not in (name[0], name[-1])]
