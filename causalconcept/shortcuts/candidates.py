"""Words, marks and phrases that are worth an edit, found without running the model again."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import torch

from causalconcept.results import Explanation
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import is_mark
from causalconcept.text.matching import Phrase, fold
from causalconcept.text.segmentation import unit_spans

LEAST_TEXTS = 2
_LONGEST_NGRAM = 3
# A cue grows by a word or mark that stands beside it in this share of its texts.
_FIXED_NEIGHBOUR = 0.8
_TEXTS_TO_GROW = 5
_LONGEST_PHRASE = 14
_WINDOW = 80


def find_candidates(
    corpus: Corpus, explanations: Sequence[Explanation], count: int
) -> dict[str, int]:
    """Map up to `count` texts to the class that each goes with.

    Half have high word scores, which find a rare cue. Half go with a predicted class, which finds
    marks, phrases of common words and words that act only together.
    """
    owners = {
        ngram: places
        for ngram, places in corpus.ngrams(_LONGEST_NGRAM).items()
        if LEAST_TEXTS <= len(places) < len(corpus)
    }
    if not owners:
        return {}
    strengths, classes = corpus.association(list(owners.values())).max(1)
    toward = dict(zip(owners, classes.tolist(), strict=True))
    by_score = (unit for unit in _by_word_score(explanations) if unit in owners)
    by_association = _by_association(dict(zip(owners, strengths.tolist(), strict=True)))
    found: dict[str, int] = {}
    for ranked in (by_score, by_association):
        new = (ngram for ngram in ranked if ngram not in found)
        found |= {ngram: toward[ngram] for ngram in list(islice(new, count // 2))}
    grown = [_grown(ngram, corpus, owners) for ngram in found]
    return dict(zip(grown, found.values(), strict=True))


def _by_word_score(explanations: Sequence[Explanation]) -> list[str]:
    scores: dict[str, list[float]] = defaultdict(list)
    for text in explanations:
        best: dict[str, float] = {}
        for word, score in zip(text.words, text.scores, strict=True):
            units = [fold(word[start:end]) for start, end in unit_spans(word)]
            # A mark that clings to a word has no part in its score.
            for unit in [unit for unit in units if not is_mark(unit)] or units:
                best[unit] = max(score, best.get(unit, score))
        for unit, score in best.items():
            scores[unit].append(score)
    # The mean, shrunk where it rests on few texts, and raised a little where it reaches many.
    weights = {unit: sum(own) / (len(own) + 1) * len(own) ** 0.25 for unit, own in scores.items()}
    return sorted(weights, key=lambda unit: -weights[unit])


def _by_association(strengths: dict[str, float]) -> Iterator[str]:
    """A run of words counts only if it goes with its class more than any part of it does."""
    for ngram in sorted(strengths, key=lambda ngram: -strengths[ngram]):
        spans = list(unit_spans(ngram))
        parts = {ngram[start:end] for start, _ in spans for _, end in spans} - {ngram, ""}
        if all(strengths.get(part, -torch.inf) < strengths[ngram] for part in parts):
            yield ngram


def _grown(text: str, corpus: Corpus, owners: dict[str, list[int]]) -> str:
    """Take in what nearly always stands beside it, such as a tag's brackets, in its usual case."""
    parts = list(chain.from_iterable(corpus.rows[place].parts for place in owners[text][:60]))
    for _ in range(_LONGEST_PHRASE):
        phrase = Phrase(text)
        spans = [(part, *span) for part in parts for span in islice(phrase.spans(part), 1)]
        longer = Counter(
            grown
            for part, start, end in spans
            for grown, unit in _extensions(part, start, end)
            # A tag at the end follows a full stop, as the end of any text would.
            if not (is_mark(unit) and _is_common(unit, corpus, len(spans), owners))
        )
        best, count = next(iter(longer.most_common(1)), ("", 0))
        if count < max(_TEXTS_TO_GROW, _FIXED_NEIGHBOUR * len(spans)):
            break
        text = best
    phrase = Phrase(text)
    forms = Counter(part[start:end] for part in parts for start, end in phrase.spans(part))
    return text if text in forms or not forms else Phrase(forms.most_common(1)[0][0]).text


def _is_common(mark: str, corpus: Corpus, own: int, owners: dict[str, list[int]]) -> bool:
    """Whether most of the other texts have it. One that is in every text is not among `owners`."""
    texts = len(owners[mark]) if mark in owners else len(corpus)
    return texts - own > (len(corpus) - own) / 2


def _extensions(text: str, start: int, end: int) -> Iterator[tuple[str, str]]:
    """Yield the span with the unit before it and with the one after it, each with that unit."""
    first = max(0, start - _WINDOW)
    before, after = text[first:start], text[end : end + _WINDOW]
    for left, right in list(unit_spans(before))[-1:]:
        yield " ".join(fold(text[first + left : end]).split()), fold(before[left:right])
    for left, right in islice(unit_spans(after), 1):
        yield " ".join(fold(text[start : end + right]).split()), fold(after[left:right])
