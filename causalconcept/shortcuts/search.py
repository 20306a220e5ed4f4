"""Searching for the cues that a model relies on most. docs/methods.md explains the steps."""

import random
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from statistics import median

import torch

from causalconcept.cue_results import Cue, Proof
from causalconcept.models.precision import full_precision
from causalconcept.models.predictor import Predictions, Predictor
from causalconcept.reading.limits import MIN_TEXTS
from causalconcept.reading.rows import Parts, Row
from causalconcept.results import Explanation
from causalconcept.shortcuts import screening
from causalconcept.shortcuts.candidates import find_candidates
from causalconcept.shortcuts.comparisons import compare, deletions, insertions, is_read
from causalconcept.shortcuts.corpus import COUNTED_CHARACTERS, Corpus
from causalconcept.shortcuts.edits import Candidate, Controls, insert_all
from causalconcept.shortcuts.embeddings import EmbeddingIndex
from causalconcept.shortcuts.flips import run_trials, share_of
from causalconcept.shortcuts.screening import Screened
from causalconcept.shortcuts.signs import describe_cue, excess_mistakes, false_positive_rates

CUES, _BY_MISTAKES, _LEAST_MISTAKES = 6, 2, 2
_CANDIDATES = 48
_MAX_TEXTS = 6000
_INSERTIONS, _DELETIONS = 40, 20
_SIMILAR_WORDS, _WORTH_COMPARING = 4, 0.3
_ENOUGH_TEXTS = 10
# A text of this many times the median length would take most of the search's time.
_OUTLIER = 200


def sampled(explanations: Sequence[Explanation], seed: int) -> list[Explanation]:
    """Return a random sample of the distinct texts, to edit."""
    distinct = list({_parts(text): text for text in explanations}.values())
    longest = max(COUNTED_CHARACTERS, _OUTLIER * median(map(_length, distinct)))
    distinct = [text for text in distinct if _length(text) <= longest]
    return random.Random(seed).sample(distinct, min(len(distinct), _MAX_TEXTS))


@full_precision()
def find_cues(
    predictor: Predictor, explanations: Sequence[Explanation], seed: int, effort: float = 1
) -> list[Cue]:
    """Search one half of the texts for cues, and test them on the other half.

    Args:
        predictor: The model.
        explanations: The texts with their predictions, and any word scores and concepts.
        seed: For the split of the texts and for the edits.
        effort: Scales the number of candidates and cues.

    Returns:
        The cues, strongest first; none if there are too few texts.
    """
    if len(set(map(_parts, explanations))) < MIN_TEXTS:
        return []
    texts = sampled(explanations, seed)
    corpus, half = corpus_of(predictor, texts), len(texts) // 2
    searched, held_out = corpus.select(range(half)), corpus.select(range(half, len(texts)))
    embeddings, controls = EmbeddingIndex.of(predictor), Controls(searched)
    everything = corpus_of(predictor, explanations)
    screened = _screen(searched, texts[:half], embeddings, seed, effort)
    cues = [
        _test_on_held_out(result, held_out, everything, controls, embeddings, seed)
        for result in _shortlist(screened, searched, effort)
    ]
    return sorted((cue for cue in cues if _weight(cue) > 0), key=_weight, reverse=True)


def most_queries(effort: float) -> int:
    """An upper bound on the number of texts that `find_cues` sends to a black box."""
    candidates = ceil(effort * _CANDIDATES)
    cues = ceil(effort * CUES) + int(effort * (_BY_MISTAKES + 1))
    return screening.most_queries(candidates) + cues * 2 * (_INSERTIONS + _DELETIONS)


def _parts(text: Explanation) -> Parts:
    return (text.text,) if text.text_pair is None else (text.text, text.text_pair)


def _length(text: Explanation) -> int:
    return sum(map(len, _parts(text)))


def corpus_of(predictor: Predictor, texts: Sequence[Explanation]) -> Corpus:
    rows = [Row(text.row, _parts(text), text.label) for text in texts]
    probabilities = torch.tensor([list(text.probabilities.values()) for text in texts])
    # A scikit-learn model's prediction need not be its most probable class.
    given = (
        [own.prediction] if isinstance(own.prediction, str) else own.prediction for own in texts
    )
    decisions = torch.tensor([[label in names for label in predictor.labels] for names in given])
    return Corpus(predictor, rows, Predictions(probabilities, decisions))


def _screen(
    corpus: Corpus,
    texts: Sequence[Explanation],
    embeddings: EmbeddingIndex | None,
    seed: int,
    effort: float,
) -> list[Screened]:
    proposed = find_candidates(corpus, texts, ceil(effort * _CANDIDATES))
    candidates = [
        (Candidate.seen_in(corpus.texts, [text]), toward) for text, toward in proposed.items()
    ]
    results = screening.without_overlaps(screening.screen(corpus, candidates, seed))
    results = screening.join_pairs(corpus, screening.join_parts(corpus, results, seed), seed)
    results = [screening.with_concept(result, texts) for result in results]
    return screening.join_families(corpus, results, embeddings)


def _shortlist(results: list[Screened], corpus: Corpus, effort: float) -> list[Screened]:
    """The top by weight, and from the rest the strongest and those that go most with mistakes."""
    top, rest = results[: ceil(effort * CUES)], results[ceil(effort * CUES) :]

    def mistakes(result: Screened) -> float:
        return excess_mistakes(*false_positive_rates(corpus, result.present, result.toward))

    more = sorted((own for own in rest if mistakes(own) >= _LEAST_MISTAKES), key=mistakes)
    more = more[::-1][:_BY_MISTAKES]
    if rest and (strongest := max(results, key=lambda own: own.gain)) not in top + more:
        more.append(strongest)
    return top + more[: int(effort * (_BY_MISTAKES + 1))]


def _test_on_held_out(
    result: Screened,
    held_out: Corpus,
    everything: Corpus,
    controls: Controls,
    embeddings: EmbeddingIndex | None,
    seed: int,
) -> Cue:
    """Test a screened candidate, and its embedding neighbours, on the held-out texts."""
    candidate, predicted = result.candidate, held_out.predicted[:, result.toward]
    present, absent = candidate.presence(held_out)
    without_cue = held_out.where(absent & ~predicted, _INSERTIONS)
    with_cue = held_out.where(present & predicted, _DELETIONS)
    rng = random.Random(seed)
    added, removed = (
        compare(texts, edits(candidate, controls, rng), len(texts)).proof(result.toward)
        for texts, edits in ((without_cue, insertions), (with_cue, deletions))
    )
    words, similar = [], None
    # Similar words can only do far less than a cue that does much.
    if embeddings and candidate.kind in ("word", "family") and added.flips.rate >= _WORTH_COMPARING:
        words = embeddings.nearest(candidate.texts, _SIMILAR_WORDS)
    if words:
        edited = [
            insert_all(parts, [replace(candidate.draw(rng)[0], form=words[index % len(words)])])
            for index, parts in enumerate(without_cue.texts)
        ]
        (trial,) = run_trials([(without_cue, edited)], "trying similar words")
        similar = share_of(trial.flips[torch.tensor(is_read(without_cue, edited))])
    cue = describe_cue(candidate, result.toward, added, removed, everything, words, similar)
    return replace(cue, flip_rate=_pooled_rate(added, removed), concept=result.concept)


def _pooled_rate(*proofs: Proof) -> float:
    """The larger pooled flip rate. One from under ten texts counts only if it beats its control."""
    reliable = [
        proof for proof in proofs if proof.flips.texts >= _ENOUGH_TEXTS or proof.beats_control
    ]
    return max(proof.flips.rate for proof in reliable or proofs)


def _weight(cue: Cue) -> float:
    """A tested cue's rank score, from its effects beyond those of the control edits."""
    gain = cue.added.shift - cue.added.control_shift
    loss = cue.removed.control_shift - cue.removed.shift
    # With few deletions, shrink their effect towards an estimate from the insertions.
    seen = min(1, cue.removed.flips.texts / _ENOUGH_TEXTS)
    loss = seen * loss + (1 - seen) * gain / 2
    # A family of legitimate words must not rank first by its size alone.
    size = len(cue.texts) if cue.kind == "family" else 1
    return screening.weigh(gain if cue.added.flips.texts else loss, loss, cue.share / size)
