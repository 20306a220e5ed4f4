"""Searching for the cues that a model relies on most. docs/methods.md explains the steps."""

import random
from collections.abc import Sequence
from dataclasses import replace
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
from causalconcept.shortcuts.signs import describe_cue, with_signs

CUES = 6
_CANDIDATES = 48
_MAX_TEXTS = 6000
_INSERTIONS, _DELETIONS, _SIMILAR_INSERTIONS = 40, 20, 20
_SIMILAR_WORDS = 4
_ENOUGH_TEXTS = 10
# A text of this many times the median length would take most of the search's time.
_OUTLIER = 200


@full_precision()
def find_cues(predictor: Predictor, explanations: Sequence[Explanation], seed: int) -> list[Cue]:
    """Search one half of the texts for cues, and test them on the other half.

    Args:
        predictor: The model.
        explanations: The texts with their predictions, word scores and concepts.
        seed: For the split of the texts and for the edits.

    Returns:
        The cues, strongest first; none if there are too few texts.
    """
    distinct = list({_parts(text): text for text in explanations}.values())
    if len(distinct) < MIN_TEXTS:
        return []
    longest = max(COUNTED_CHARACTERS, _OUTLIER * median(map(_length, distinct)))
    distinct = [text for text in distinct if _length(text) <= longest]
    texts = random.Random(seed).sample(distinct, min(len(distinct), _MAX_TEXTS))
    corpus, half = _corpus(predictor, texts), len(texts) // 2
    searched, held_out = corpus.select(range(half)), corpus.select(range(half, len(texts)))
    embeddings, controls = EmbeddingIndex.of(predictor), Controls(searched)
    everything = _corpus(predictor, explanations)
    cues = [
        _test_on_held_out(result, held_out, everything, controls, embeddings, seed)
        for result in _screen(searched, texts[:half], embeddings, seed)
    ]
    return sorted((cue for cue in cues if _weight(cue) > 0), key=_weight, reverse=True)


def _parts(text: Explanation) -> Parts:
    return (text.text,) if text.text_pair is None else (text.text, text.text_pair)


def _length(text: Explanation) -> int:
    return sum(map(len, _parts(text)))


def _corpus(predictor: Predictor, texts: Sequence[Explanation]) -> Corpus:
    rows = [Row(text.row, _parts(text), text.label) for text in texts]
    probabilities = torch.tensor([list(text.probabilities.values()) for text in texts])
    return Corpus(predictor, rows, Predictions.of(probabilities, predictor.task))


def _screen(
    corpus: Corpus, texts: Sequence[Explanation], embeddings: EmbeddingIndex | None, seed: int
) -> list[Screened]:
    proposed = find_candidates(corpus, texts, _CANDIDATES)
    candidates = [(Candidate.seen_in(corpus, [text]), toward) for text, toward in proposed.items()]
    results = screening.without_overlaps(screening.screen(corpus, candidates, seed))
    results = screening.join_pairs(corpus, results, seed)
    results = [screening.with_concept(result, texts) for result in results]
    return screening.join_families(corpus, results, embeddings, CUES)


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
    cue = describe_cue(candidate, result.toward, added, removed, everything)
    cue = replace(cue, flip_rate=_pooled_rate(added, removed), concept=result.concept)
    if not (embeddings and candidate.kind in ("word", "family") and cue.added.beats_control):
        return cue
    if not (words := embeddings.nearest(cue.texts, _SIMILAR_WORDS)):
        return cue
    rng, without_cue = random.Random(seed), held_out.where(absent & ~predicted, _SIMILAR_INSERTIONS)
    edited = [
        insert_all(row.parts, [replace(candidate.draw(rng)[0], form=words[index % len(words)])])
        for index, row in enumerate(without_cue.rows)
    ]
    (trial,) = run_trials([(without_cue, edited)], "trying similar words")
    read = torch.tensor(is_read(without_cue, edited), dtype=torch.bool)
    return with_signs(replace(cue, similar_words=words, similar=share_of(trial.flips[read])))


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
