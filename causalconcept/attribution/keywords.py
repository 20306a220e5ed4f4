"""The words that stand for each concept."""

from collections.abc import Sequence

import torch
from torch import Tensor

from causalconcept.attribution.scoring import TextScores
from causalconcept.text.words import plain_word

KEYWORDS = 10


def keyword_form(word: str) -> str:
    """Give the form in which a word is counted. A symbol such as $ can be a keyword too."""
    return plain_word(word) or word


def find_keywords(
    texts: Sequence[list[str]], text_scores: Sequence[TextScores], levels: Tensor
) -> list[list[str]]:
    """Find each concept's keywords, as `explain` shows them. Not in the paper.

    A keyword's score passes the concept's entry in `levels` in many texts, and in most of those
    that have the word. That leaves out "the" in any language without a list of stop words, which
    would hide a shortcut such as "however". `texts` has each text's terms.
    """
    numbers: dict[str, int] = {}
    found, excess = [], []
    for words, scored in zip(texts, text_scores, strict=True):
        own = [numbers.setdefault(keyword_form(word), len(numbers)) for word in words]
        distinct, places = torch.tensor(own, dtype=torch.long).unique(return_inverse=True)
        best = torch.zeros(len(distinct), len(levels))
        scores = scored.words if scored.terms is None else scored.terms
        best.scatter_reduce_(0, places[:, None].expand_as(scores), scores, "amax")
        found.append(distinct)
        excess.append((best - levels).relu())
    index, above = torch.cat(found), torch.cat(excess)
    empty = torch.zeros(len(numbers), len(levels))
    mass, hits = empty.index_add(0, index, above), empty.index_add(0, index, above.sign())
    # One more text for each word, so that a word seen once is not taken to be certain.
    weights = mass * (hits / (index.bincount(minlength=len(numbers))[:, None] + 1)) ** 3
    names = list(numbers)
    ranked = weights.argsort(dim=0, descending=True, stable=True)[:KEYWORDS].T.tolist()
    return [
        [names[word] for word in words if weights[word, concept] > 0]
        for concept, words in enumerate(ranked)
    ]
