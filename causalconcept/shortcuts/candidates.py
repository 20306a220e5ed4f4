"""Proposing candidate cues from word scores and class statistics, without running the model."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import torch
from torch import Tensor

from causalconcept.results import Explanation
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import is_mark
from causalconcept.text.matching import Phrase, fold
from causalconcept.text.segmentation import unit_spans

_MIN_TEXTS = 2
_LONGEST_NGRAM = 3
# A candidate is extended by a word or mark that is adjacent to it in this share of its texts.
_MIN_COOCCURRENCE = 0.8
_MIN_TEXTS_TO_EXTEND = 5
_LONGEST_PHRASE = 14
_WINDOW = 80


def find_candidates(
    corpus: Corpus, explanations: Sequence[Explanation], count: int
) -> dict[str, int]:
    """Return up to `count` candidate cues, each with the index of its associated class.

    Half have the highest word scores, which finds rare cues. With labels, a sixth go most with
    false positives. The rest are the n-grams most associated with a predicted class, which finds
    marks, phrases of common words and word interactions.
    """
    row_indices = {
        ngram: indices
        for ngram, indices in corpus.ngrams(_LONGEST_NGRAM).items()
        if _MIN_TEXTS <= len(indices) < len(corpus)
    }
    if not row_indices:
        return {}

    def by_association(marked: Tensor | None = None) -> Iterator[tuple[str, int]]:
        strengths, classes = corpus.association(list(row_indices.values()), marked).max(1)
        toward = dict(zip(row_indices, classes.tolist(), strict=True))
        ranked = _by_strength(dict(zip(row_indices, strengths.tolist(), strict=True)))
        return ((ngram, toward[ngram]) for ngram in ranked)

    scored = [unit for unit in _by_word_score(explanations) if unit in row_indices][: count // 2]
    classes = corpus.association([row_indices[unit] for unit in scored]).argmax(1)
    found = dict(zip(scored, classes.tolist(), strict=True))
    if (mistaken := corpus.false_positives).any():
        found = dict(islice(by_association(mistaken), count // 6)) | found
    new = (pair for pair in by_association() if pair[0] not in found)
    found |= dict(islice(new, count - len(found)))
    extended = [_extended(ngram, corpus, row_indices) for ngram in found]
    return dict(zip(extended, found.values(), strict=True))


def _by_word_score(explanations: Sequence[Explanation]) -> list[str]:
    """Rank words and marks by their mean attribution score."""
    scores: dict[str, list[float]] = defaultdict(list)
    for text in (text for text in explanations if any(text.scores)):
        best: dict[str, float] = {}
        for word, score in zip(text.words, text.scores, strict=True):
            units = [fold(word[start:end]) for start, end in unit_spans(word)]
            # Punctuation attached to a word does not share its score.
            for unit in [unit for unit in units if not is_mark(unit)] or units:
                best[unit] = max(score, best.get(unit, score))
        for unit, score in best.items():
            scores[unit].append(score)
    # The mean is shrunk towards 0 for rare words, and weighted slightly by frequency.
    weights = {
        unit: sum(values) / (len(values) + 1) * len(values) ** 0.25
        for unit, values in scores.items()
    }
    return sorted(weights, key=lambda unit: -weights[unit])


def _by_strength(strengths: dict[str, float]) -> Iterator[str]:
    """Rank n-grams by association, skipping any that is no stronger than one of its parts."""
    for ngram in sorted(strengths, key=lambda ngram: -strengths[ngram]):
        spans = list(unit_spans(ngram))
        parts = {ngram[start:end] for start, _ in spans for _, end in spans} - {ngram, ""}
        if all(strengths.get(part, -torch.inf) < strengths[ngram] for part in parts):
            yield ngram


def _extended(text: str, corpus: Corpus, row_indices: dict[str, list[int]]) -> str:
    """Extend an n-gram by what nearly always adjoins it, such as a tag's brackets.

    The result has the capitalisation that is usual in the texts.
    """
    parts = list(chain.from_iterable(corpus.rows[index].parts for index in row_indices[text][:60]))
    for _ in range(_LONGEST_PHRASE):
        phrase = Phrase(text)
        spans = [(part, *span) for part in parts for span in islice(phrase.spans(part), 1)]
        longer = Counter(
            extended
            for part, start, end in spans
            for extended, unit in _extensions(part, start, end)
            # A full stop before a closing tag ends the sentence, and is no part of the tag.
            if not (is_mark(unit) and _is_common(unit, corpus, len(spans), row_indices))
        )
        best, count = next(iter(longer.most_common(1)), ("", 0))
        if count < max(_MIN_TEXTS_TO_EXTEND, _MIN_COOCCURRENCE * len(spans)):
            break
        text = best
    phrase = Phrase(text)
    forms = Counter(part[start:end] for part in parts for start, end in phrase.spans(part))
    return text if text in forms or not forms else Phrase(forms.most_common(1)[0][0]).text


def _is_common(
    mark: str, corpus: Corpus, cue_texts: int, row_indices: dict[str, list[int]]
) -> bool:
    """Whether most texts without the cue have the mark. `row_indices` omits one that all have."""
    texts = len(row_indices[mark]) if mark in row_indices else len(corpus)
    return texts - cue_texts > (len(corpus) - cue_texts) / 2


def _extensions(text: str, start: int, end: int) -> Iterator[tuple[str, str]]:
    """Yield the span extended by one word or mark on each side, together with that word or mark."""
    first = max(0, start - _WINDOW)
    before, after = text[first:start], text[end : end + _WINDOW]
    for left, right in list(unit_spans(before))[-1:]:
        yield " ".join(fold(text[first + left : end]).split()), fold(before[left:right])
    for left, right in islice(unit_spans(after), 1):
        yield " ".join(fold(text[start : end + right]).split()), fold(after[left:right])
