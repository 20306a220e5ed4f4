"""Assembling a `Cue` from its proofs, with the signs that it may be a shortcut."""

from collections.abc import Iterator
from dataclasses import replace

from causalconcept.cue_results import Cue, Proof, Share
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import Candidate
from causalconcept.shortcuts.flips import share_of

_OVERRIDES = 0.75


def describe_cue(
    candidate: Candidate, toward: int, added: Proof, removed: Proof, corpus: Corpus
) -> Cue:
    """Build the result for a tested cue. Its frequency and false positives come from `corpus`."""
    present, _ = candidate.presence(corpus)
    labelled, predicted = corpus.labelled.any(), corpus.predicted[:, toward]
    others = corpus.labelled & ~corpus.labels[:, toward]
    return with_signs(
        Cue(
            texts=candidate.texts,
            kind=candidate.kind,
            pushes_toward=corpus.predictor.labels[toward],
            flip_rate=worst_rate(added, removed),
            share=round(float(present.double().mean()), 6),
            position=candidate.position,
            added=added,
            removed=removed,
            similar_words=[],
            similar=None,
            misled=share_of(predicted[others & present]) if labelled else None,
            misled_without=share_of(predicted[others & ~present]) if labelled else None,
            concept=None,
            signs=[],
        )
    )


def worst_rate(*proofs: Proof) -> float:
    """The highest flip rate of any class in these proofs."""
    return max((counts.flips.rate for proof in proofs for counts in proof.classes), default=0.0)


def with_signs(cue: Cue) -> Cue:
    return replace(cue, signs=list(_signs(cue)) if cue.beats_control else [])


def _signs(cue: Cue) -> Iterator[str]:
    """Yield the heuristic signs of a shortcut. A legitimate feature can show them too."""
    added = cue.added.flips
    if added.low >= _OVERRIDES:
        yield "It overrides nearly any text that it is inserted into."
    if cue.position:
        yield f"It nearly always stands at the {cue.position} of a text, as a tag does."
    if cue.kind == "mark":
        yield "It is a mark, and not a word."
    if cue.similar and added.low > 2 * cue.similar.high:
        yield "Similar words do far less, so the model goes by this spelling more than its meaning."
    if _clearly_above(cue.misled, cue.misled_without):
        yield f"Texts that have it are far more often mistaken for {cue.pushes_toward}."


def _clearly_above(first: Share | None, second: Share | None) -> bool:
    return bool(first and second and first.count >= 3 and first.low > 2 * second.high)
