"""Finding the cues that a model relies on most. docs/methods.md gives the steps and reasons."""

import random
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import torch

from causalconcept.cue_results import Cue, Proof
from causalconcept.models.precision import full_precision
from causalconcept.models.predictor import Predictions, Predictor
from causalconcept.reading.limits import MIN_TEXTS
from causalconcept.reading.rows import Row
from causalconcept.results import Explanation
from causalconcept.shortcuts import screening
from causalconcept.shortcuts.candidates import find_candidates
from causalconcept.shortcuts.comparisons import compare, deletions, insertions, is_read
from causalconcept.shortcuts.corpus import COUNTED_CHARACTERS, Corpus, places_where
from causalconcept.shortcuts.edits import Controls, Suspect, put_in
from causalconcept.shortcuts.embeddings import Neighbours
from causalconcept.shortcuts.flips import run_trials, share_of
from causalconcept.shortcuts.screening import Lead
from causalconcept.shortcuts.signs import describe_cue, with_signs

CUES = 6
_CANDIDATES = 48
_MOST_TEXTS = 6000
_HOSTS, _OWNERS, _SIMILAR_HOSTS = 40, 20, 20
_SIMILAR_WORDS = 4
_ENOUGH_TEXTS = 10
# A text of this many times the median length would take most of the search's time.
_OUTLIER = 200


@full_precision()
def find_cues(predictor: Predictor, explanations: Sequence[Explanation], seed: int) -> list[Cue]:
    """Look for cues in one half of the texts, and prove them on the other."""
    distinct = list({(text.text, text.text_pair): text for text in explanations}.values())
    if len(distinct) < MIN_TEXTS:
        return []
    longest = max(COUNTED_CHARACTERS, _OUTLIER * median(map(_length, distinct)))
    distinct = [text for text in distinct if _length(text) <= longest]
    texts = random.Random(seed).sample(distinct, min(len(distinct), _MOST_TEXTS))
    corpus, half = _corpus(predictor, texts), len(texts) // 2
    searched, held_out = corpus.select(range(half)), corpus.select(range(half, len(texts)))
    neighbours, controls = Neighbours.of(predictor), Controls(searched)
    everything = _corpus(predictor, explanations)
    cues = [
        _prove(lead, held_out, everything, controls, neighbours, seed)
        for lead in _find_leads(searched, texts[:half], neighbours, seed)
    ]
    return sorted((cue for cue in cues if weight_of(cue) > 0), key=weight_of, reverse=True)


def _length(text: Explanation) -> int:
    return len(text.text) + len(text.text_pair or "")


def _corpus(predictor: Predictor, texts: Sequence[Explanation]) -> Corpus:
    rows = [
        Row(own.row, (own.text,) if own.text_pair is None else (own.text, own.text_pair), own.label)
        for own in texts
    ]
    probabilities = torch.tensor([list(text.probabilities.values()) for text in texts])
    return Corpus(predictor, rows, Predictions.of(probabilities, predictor.task))


def _find_leads(
    corpus: Corpus, texts: Sequence[Explanation], neighbours: Neighbours | None, seed: int
) -> list[Lead]:
    candidates = find_candidates(corpus, texts, _CANDIDATES)
    suspects = [(Suspect.seen_in(corpus, [text]), toward) for text, toward in candidates.items()]
    leads = screening.without_overlaps(screening.screen(corpus, suspects, seed))
    leads = screening.join_pairs(corpus, leads, seed)
    leads = [screening.with_concept(lead, texts) for lead in leads]
    return screening.join_families(corpus, leads, neighbours, CUES)


def _prove(
    lead: Lead,
    held_out: Corpus,
    everything: Corpus,
    controls: Controls,
    neighbours: Neighbours | None,
    seed: int,
) -> Cue:
    suspect, says = lead.suspect, held_out.predicted[:, lead.toward]
    present, absent = suspect.presence(held_out)
    hosts = held_out.select(places_where(absent & ~says)[:_HOSTS])
    owners = held_out.select(places_where(present & says)[:_OWNERS])
    chance = random.Random(seed)
    added, removed = (
        compare(texts, edits(suspect, controls, chance), len(texts)).proof(lead.toward)
        for texts, edits in ((hosts, insertions), (owners, deletions))
    )
    cue = describe_cue(suspect, lead.toward, added, removed, everything)
    cue = replace(cue, flip_rate=_pooled_rate(added, removed), concept=lead.concept)
    has_similar = neighbours and suspect.kind in ("word", "family") and cue.added.beats_control
    if not (
        neighbours and has_similar and (words := neighbours.nearest(cue.texts, _SIMILAR_WORDS))
    ):
        return cue
    chance, hosts = random.Random(seed), hosts.select(range(min(len(hosts), _SIMILAR_HOSTS)))
    edited = [
        put_in(row.parts, [replace(suspect.draw(chance)[0], form=words[place % len(words)])])
        for place, row in enumerate(hosts.rows)
    ]
    (trial,) = run_trials([(hosts, edited)], "trying similar words")
    read = torch.tensor(is_read(hosts, edited), dtype=torch.bool)
    return with_signs(replace(cue, similar_words=words, similar=share_of(trial.flips[read])))


def _pooled_rate(*proofs: Proof) -> float:
    """These few texts give no rate for each class, and under ten count only if they are clear."""
    solid = [own for own in proofs if own.flips.texts >= _ENOUGH_TEXTS or own.beats_control]
    return max(proof.flips.rate for proof in solid or proofs)


def weight_of(cue: Cue) -> float:
    gain = cue.added.shift - cue.added.control_shift
    loss = cue.removed.control_shift - cue.removed.shift
    # What few texts could not measure is filled in from the other edit.
    seen = min(1, cue.removed.flips.texts / _ENOUGH_TEXTS)
    loss = seen * loss + (1 - seen) * gain / 2
    # A family of good words must not win by its size.
    size = len(cue.texts) if cue.kind == "family" else 1
    return screening.weigh(gain if cue.added.flips.texts else loss, loss, cue.share / size**0.5)
