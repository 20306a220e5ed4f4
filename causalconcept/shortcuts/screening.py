"""Narrowing the candidates down with a few edits each, and joining those that belong together."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import median_high

from torch import Tensor

from causalconcept.results import Explanation
from causalconcept.shortcuts.corpus import Corpus, places_where
from causalconcept.shortcuts.edits import Suspect, put_in
from causalconcept.shortcuts.embeddings import Neighbours
from causalconcept.shortcuts.flips import run_trials
from causalconcept.text.matching import fold

_HOSTS, _OWNERS = 6, 4
_PAIRS_TRIED, _PAIR_TEXTS, _PAIR_HOSTS = 2, 5, 16
# About two standard errors of a share, times the root of the number of texts.
_PAIR_SURPLUS = 1
# A pair does at least this many times what its stronger half does.
_SYNERGY = 1.5
_SAME_TEXTS = 0.7


@dataclass(frozen=True, eq=False)
class Lead:
    """A suspect, with what a few edits did to the log-odds of its class."""

    suspect: Suspect
    toward: int
    present: Tensor
    gain: float  # from putting it in
    loss: float  # from taking it out
    concept: int | None = None

    @property
    def weight(self) -> float:
        return weigh(self.gain, self.loss, float(self.present.float().mean()))


def weigh(gain: float, loss: float, share: float) -> float:
    """Rank a cue by its effect first. Reach counts less, or common words would bury a rare flaw."""
    return (2 * gain + loss) / 3 * share**0.25


def screen(
    corpus: Corpus, suspects: Sequence[tuple[Suspect, int]], seed: int, tries: int = _HOSTS
) -> list[Lead]:
    """Try each suspect, with its class, on a few short texts."""
    sizes = [sum(map(len, row.parts)) for row in corpus.rows]
    median, plans, presences = median_high(sizes or [0]), [], []

    def short(mask: Tensor, count: int) -> Corpus:
        places = sorted(places_where(mask), key=lambda place: sizes[place] > median)
        return corpus.select(places[:count])

    for suspect, toward in suspects:
        (present, absent), says = suspect.presence(corpus), corpus.predicted[:, toward]
        hosts, owners = short(absent & ~says, tries), short(present & says, _OWNERS)
        chance = random.Random(seed)
        plans.append((hosts, [put_in(row.parts, suspect.draw(chance)) for row in hosts.rows]))
        plans.append((owners, [suspect.remove(row.parts) for row in owners.rows]))
        presences.append(present)
    trials = run_trials(plans, "trying cues")
    found = zip(suspects, presences, trials[::2], trials[1::2], strict=True)
    return [
        Lead(suspect, toward, present, added.shift(toward), -removed.shift(toward))
        for (suspect, toward), present, added, removed in found
    ]


def heaviest_first(leads: Sequence[Lead]) -> list[Lead]:
    return sorted(leads, key=lambda lead: -lead.weight)


def without_overlaps(leads: Sequence[Lead]) -> list[Lead]:
    """Of a phrase and its part that are in the same texts, keep the heavier."""
    kept: list[Lead] = []
    for lead in heaviest_first(leads):
        if not any(_overlap(lead, other) for other in kept):
            kept.append(lead)
    return kept


def _overlap(lead: Lead, other: Lead) -> bool:
    (ours,), (theirs,) = lead.suspect.phrases, other.suspect.phrases
    nested = ours.occurs_in((theirs.text,)) or theirs.occurs_in((ours.text,))
    shared = float((lead.present & other.present).sum() / lead.present.sum().clamp(min=1))
    return nested and shared >= _SAME_TEXTS


def join_pairs(corpus: Corpus, leads: Sequence[Lead], seed: int) -> list[Lead]:
    """Replace two leads by their pair, where both together do more than the two do alone."""
    kept = list(leads)
    for pair in _likely_pairs(corpus, leads):
        if all(lead in kept for lead in pair):
            both = Suspect.seen_in(corpus, [lead.suspect.texts[0] for lead in pair], together=True)
            (joined,) = screen(corpus, [(both, pair[0].toward)], seed, _PAIR_HOSTS)
            # In a text that has the other half, one half would complete the pair.
            neither = corpus.select(places_where(both.presence(corpus)[1]))
            alone = screen(neither, [(own.suspect, own.toward) for own in pair], seed, _PAIR_HOSTS)
            gains = [max(0, lead.gain) for lead in alone]
            if joined.gain > max(sum(gains), _SYNERGY * max(gains), 1):
                kept = [joined, *(lead for lead in kept if lead not in pair)]
    return heaviest_first(kept)


def _likely_pairs(corpus: Corpus, leads: Sequence[Lead]) -> list[tuple[Lead, Lead]]:
    """Give those that go with their class far more where both are than where one is alone."""
    surplus = {}
    for first, second in combinations(leads, 2):
        says, both = corpus.predicted[:, first.toward], first.present & second.present
        if first.toward == second.toward and both.sum() >= _PAIR_TEXTS:
            alone = [says[lead.present & ~both].float() for lead in (first, second)]
            rate = max((float(own.mean()) for own in alone if len(own)), default=1)
            surplus[first, second] = (float(says[both].float().mean()) - rate) * both.sum() ** 0.5
    likely = sorted(surplus, key=lambda pair: -surplus[pair])[:_PAIRS_TRIED]
    return [pair for pair in likely if surplus[pair] > _PAIR_SURPLUS]


def with_concept(lead: Lead, explanations: Sequence[Explanation]) -> Lead:
    """Name the concept that is found at the cue's words most often, if in a third of its texts."""
    counts: Counter[int] = Counter()
    texts = [explanations[place] for place in places_where(lead.present)]
    for text in texts:
        for presence in text.concepts:
            words = [text.words[place] for place in presence.words]
            counts[presence.id] += any(_in_cue(word, lead.suspect) for word in words)
    concept, count = next(iter(counts.most_common(1)), (None, 0))
    return replace(lead, concept=concept if count and 3 * count >= len(texts) else None)


def _in_cue(word: str, suspect: Suspect) -> bool:
    return any(
        phrase.occurs_in((word,)) or fold(word) in fold(phrase.text).split()
        for phrase in suspect.phrases
    )


def join_families(
    corpus: Corpus, leads: Sequence[Lead], neighbours: Neighbours | None, count: int
) -> list[Lead]:
    """Give the `count` heaviest leads, each with the words that act as it does and are akin to it.

    Akin are words that are near one of the family in the embeddings, and not in another concept.
    """
    waiting = [lead for lead in leads if lead.weight > 0]
    found: list[Lead] = []
    while waiting and len(found) < count:
        family = [head := waiting.pop(0)]
        # The family grows as it is gone through.
        for member in family if neighbours and head.suspect.kind == "word" else ():
            for lead in [lead for lead in waiting if _acts_like(lead, head)]:
                if neighbours and neighbours.are_near(*member.suspect.texts, *lead.suspect.texts):
                    family.append(lead)
                    waiting.remove(lead)
        if len(family) > 1:
            suspect = Suspect.seen_in(corpus, [lead.suspect.texts[0] for lead in family])
            head = replace(head, suspect=suspect, present=suspect.presence(corpus)[0])
        found.append(head)
    return found


def _acts_like(lead: Lead, head: Lead) -> bool:
    same_concept = None in (lead.concept, head.concept) or lead.concept == head.concept
    alike = lead.toward == head.toward and lead.gain >= head.gain * 2 / 3
    return lead.suspect.kind == "word" and same_concept and alike
