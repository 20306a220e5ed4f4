"""Screening candidate cues with a few edits each, and merging them into pairs and families."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import median_high

from torch import Tensor

from causalconcept.results import Explanation
from causalconcept.shortcuts.corpus import Corpus, indices_where
from causalconcept.shortcuts.edits import MAX_TOGETHER, Candidate, insert_all
from causalconcept.shortcuts.embeddings import EmbeddingIndex
from causalconcept.shortcuts.flips import run_trials
from causalconcept.shortcuts.relatives import SELDOM, coincide, covers, share_position
from causalconcept.text.matching import fold

_INSERTIONS, _DELETIONS = 6, 4
_PAIRS_TRIED, _PAIR_TEXTS, _PAIR_INSERTIONS = 2, 5, 16
# A difference in shares times the root of the sample size; 1 is about two standard errors.
_PAIR_SURPLUS = 1
# A pair's effect must be this many times that of its stronger member.
_SYNERGY = 1.5
_SAME_TEXTS, _JOINED = 0.7, 3
_LEAST_OF_CLASS = 0.05


@dataclass(frozen=True, eq=False)
class Screened:
    """A candidate with its screening result: the change in its class's log-odds."""

    candidate: Candidate
    toward: int
    present: Tensor
    gain: float  # from inserting it
    loss: float  # from deleting it
    concept: int | None = None

    @property
    def text(self) -> str:
        return self.candidate.texts[0]

    @property
    def weight(self) -> float:
        return weigh(self.gain, self.loss, float(self.present.float().mean()))


def weigh(gain: float, loss: float, share: float) -> float:
    """A cue's rank score. Frequency counts little, or common words would bury a rare shortcut."""
    return (2 * gain + loss) / 3 * share**0.25


def screen(
    corpus: Corpus,
    candidates: Sequence[tuple[Candidate, int]],
    seed: int,
    insertions: int = _INSERTIONS,
) -> list[Screened]:
    """Insert each (candidate, class index) into a few short texts, and delete it from a few."""
    sizes = [sum(map(len, row.parts)) for row in corpus.rows]
    median, plans, presences = median_high(sizes or [0]), [], []

    def short(mask: Tensor, count: int) -> Corpus:
        indices = sorted(indices_where(mask), key=lambda index: sizes[index] > median)
        return corpus.select(indices[:count])

    for candidate, toward in candidates:
        (present, absent), predicted = candidate.presence(corpus), corpus.predicted[:, toward]
        without_cue = short(absent & ~predicted, insertions)
        with_cue = short(present & predicted, _DELETIONS)
        rng = random.Random(seed)
        inserted = [insert_all(parts, candidate.draw(rng)) for parts in without_cue.texts]
        plans += [(without_cue, inserted), (with_cue, list(map(candidate.remove, with_cue.texts)))]
        presences.append(present)
    trials = run_trials(plans, "trying cues")
    found = zip(candidates, presences, trials[::2], trials[1::2], strict=True)
    return [
        Screened(candidate, toward, present, added.shift(toward), -removed.shift(toward))
        for (candidate, toward), present, added, removed in found
    ]


def most_queries(candidates: int) -> int:
    """An upper bound on the texts that are edited to screen and to join this many candidates."""
    pairs = _PAIRS_TRIED * 3 * (_PAIR_INSERTIONS + _DELETIONS)
    return (candidates + _JOINED) * (_INSERTIONS + _DELETIONS) + pairs


def _by_weight(results: Sequence[Screened]) -> list[Screened]:
    return sorted(results, key=lambda result: -result.weight)


def without_overlaps(results: Sequence[Screened]) -> list[Screened]:
    """Where a phrase and a part of it occur in the same texts, keep the one with more weight."""
    kept: list[Screened] = []
    for result in _by_weight(results):
        if not any(_overlap(result, other) for other in kept):
            kept.append(result)
    return kept


def _overlap(result: Screened, other: Screened) -> bool:
    (first,), (second,) = result.candidate.phrases, other.candidate.phrases
    nested = first.occurs_in((second.text,)) or second.occurs_in((first.text,))
    shared = float((result.present & other.present).sum() / result.present.sum().clamp(min=1))
    # A rare "Monday:" is no repeat of a common ":" that does far less.
    return nested and shared >= _SAME_TEXTS and result.gain <= _SYNERGY * max(0, other.gain)


def join_parts(corpus: Corpus, results: Sequence[Screened], seed: int) -> list[Screened]:
    """Replace candidates that are in the same texts by their conjunction."""
    waiting, kept = list(results), list[Screened]()
    while waiting:
        head = waiting.pop(0)
        parts = [own for own in waiting if coincide(head.present, own.present)][: MAX_TOGETHER - 1]
        if parts and sum(own.candidate.together for own in kept) < _JOINED:
            waiting = [own for own in waiting if own not in parts]
            both = Candidate.seen_in(
                corpus.texts, [own.text for own in (head, *parts)], together=True
            )
            (head,) = screen(corpus, [(both, head.toward)], seed)
        kept.append(head)
    return _by_weight(kept)


def join_pairs(corpus: Corpus, results: Sequence[Screened], seed: int) -> list[Screened]:
    """Replace two candidates by their conjunction if their joint effect is superadditive."""
    kept = list(results)
    for pair in _likely_pairs(corpus, results):
        if all(result in kept for result in pair):
            both = Candidate.seen_in(corpus.texts, [member.text for member in pair], together=True)
            (joined,) = screen(corpus, [(both, pair[0].toward)], seed, _PAIR_INSERTIONS)
            # Test each alone on texts with neither, where it cannot complete the pair.
            members = [(member.candidate, member.toward) for member in pair]
            alone = screen(corpus.where(both.presence(corpus)[1]), members, seed, _PAIR_INSERTIONS)
            gains = [max(0, result.gain) for result in alone]
            if joined.gain > max(sum(gains), _SYNERGY * max(gains), 1):
                kept = [joined, *(result for result in kept if result not in pair)]
    return _by_weight(kept)


def _likely_pairs(corpus: Corpus, results: Sequence[Screened]) -> list[tuple[Screened, Screened]]:
    """The pairs whose class is predicted far more often with both members than with one."""
    surplus = {}
    for first, second in combinations((own for own in results if not own.candidate.together), 2):
        predicted, both = corpus.predicted[:, first.toward], first.present & second.present
        if first.toward == second.toward and both.sum() >= _PAIR_TEXTS:
            alone = [predicted[result.present & ~both].float() for result in (first, second)]
            rate = max((float(outcomes.mean()) for outcomes in alone if len(outcomes)), default=1)
            joint_rate = float(predicted[both].float().mean())
            surplus[first, second] = (joint_rate - rate) * both.sum() ** 0.5
    likely = sorted(surplus, key=lambda pair: -surplus[pair])[:_PAIRS_TRIED]
    return [pair for pair in likely if surplus[pair] > _PAIR_SURPLUS]


def with_concept(result: Screened, explanations: Sequence[Explanation]) -> Screened:
    """Attach the concept most often present at the cue's words, if in a third of its texts."""
    counts: Counter[int] = Counter()
    texts = [explanations[index] for index in indices_where(result.present)]
    for text in texts:
        for presence in text.concepts:
            words = [text.words[index] for index in presence.words]
            counts[presence.id] += any(_in_cue(word, result.candidate) for word in words)
    concept, count = next(iter(counts.most_common(1)), (None, 0))
    return replace(result, concept=concept if count and 3 * count >= len(texts) else None)


def _in_cue(word: str, candidate: Candidate) -> bool:
    return any(
        phrase.occurs_in((word,)) or fold(word) in fold(phrase.text).split()
        for phrase in candidate.phrases
    )


def join_families(
    corpus: Corpus, results: Sequence[Screened], embeddings: EmbeddingIndex | None
) -> list[Screened]:
    """Merge the candidates that are values of one template, or similar words with a like effect."""
    waiting = [result for result in results if result.weight > 0]
    found: list[Screened] = []
    while waiting:
        head = waiting.pop(0)
        others = [own for own in waiting if _acts_like(own, head, 1 / 3)]
        family = _template(corpus, head, others) or _similar(head, others, embeddings)
        waiting = [own for own in waiting if own not in family]
        if len(family) > 1:
            candidate = Candidate.seen_in(corpus.texts, [member.text for member in family])
            head = replace(head, candidate=candidate, present=candidate.presence(corpus)[0])
        # The colon after each of several prefixes is no cue of its own.
        if not any(coincide(head.present, own.present) for own in found):
            found.append(head)
    return found


def _acts_like(result: Screened, head: Screened, share: float) -> bool:
    alike = result.toward == head.toward and result.gain >= share * head.gain
    return alike and not (result.candidate.together or head.candidate.together)


def _template(corpus: Corpus, head: Screened, others: list[Screened]) -> list[Screened]:
    """Return candidates that never meet, if they share a position or cover their class."""
    family, present, in_class = [head], head.present, corpus.predicted[:, head.toward]
    for other in others:
        shared, texts = (other.present & present).sum(), other.present.sum()
        if shared <= SELDOM * texts and texts >= _LEAST_OF_CLASS * in_class.sum():
            family, present = [*family, other], present | other.present
    if not covers(present, in_class):
        family = [head, *(own for own in others if share_position(head.candidate, own.candidate))]
    return family if len(family) > 1 else []


def _similar(
    head: Screened, others: list[Screened], embeddings: EmbeddingIndex | None
) -> list[Screened]:
    """Add the words that are near the head or two members. One link would chain to any word."""
    family, alike = [head], [own for own in others if _acts_like(own, head, 2 / 3)]

    def links(word: Screened) -> int:
        return sum(_are_similar(member, word, embeddings) for member in (head, *family))

    while new := [own for own in alike if own not in family and links(own) >= 2]:
        family += new
    return family


def _are_similar(first: Screened, second: Screened, embeddings: EmbeddingIndex | None) -> bool:
    """Whether two words are embedding neighbours, and not in different concepts."""
    same_concept = None in (first.concept, second.concept) or first.concept == second.concept
    words = first.candidate.kind == second.candidate.kind == "word"
    return bool(
        embeddings and words and same_concept and embeddings.are_near(first.text, second.text)
    )
