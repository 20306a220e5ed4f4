"""From a cue's trials to what its reader is told: the proof, and any signs of a shortcut."""

from collections.abc import Iterator
from dataclasses import replace

from causalconcept.cue_results import Cue, Proof, Share
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import Suspect
from causalconcept.shortcuts.flips import share_of

_OVERRIDES = 0.75


def describe_cue(
    suspect: Suspect, toward: int, added: Proof, removed: Proof, corpus: Corpus
) -> Cue:
    """Shares and mistakes are counted in `corpus`."""
    present, _ = suspect.presence(corpus)
    labelled, says = corpus.labelled.any(), corpus.predicted[:, toward]
    others = corpus.labelled & ~corpus.labels[:, toward]
    return with_signs(
        Cue(
            texts=suspect.texts,
            kind=suspect.kind,
            pushes_toward=corpus.predictor.labels[toward],
            flip_rate=worst_rate(added, removed),
            share=round(float(present.double().mean()), 6),
            position=suspect.position,
            added=added,
            removed=removed,
            similar_words=[],
            similar=None,
            misled=share_of(says[others & present]) if labelled else None,
            misled_without=share_of(says[others & ~present]) if labelled else None,
            concept=None,
            signs=[],
        )
    )


def worst_rate(*proofs: Proof) -> float:
    return max((own.flips.rate for proof in proofs for own in proof.classes), default=0.0)


def with_signs(cue: Cue) -> Cue:
    return replace(cue, signs=list(_signs(cue)) if cue.beats_control else [])


def _signs(cue: Cue) -> Iterator[str]:
    """Each is a reason to look. A word that settles the matter by its meaning can show them too."""
    added = cue.added.flips
    if added.low >= _OVERRIDES:
        yield "It overrides nearly any text that it is put into."
    if cue.position:
        yield f"It nearly always stands at the {cue.position} of a text, as a tag does."
    if cue.kind == "mark":
        yield "It is a mark, and not a word."
    if cue.similar and added.low > 2 * cue.similar.high:
        yield "Similar words do far less, so the model goes by this spelling more than its meaning."
    if _clearly_above(cue.misled, cue.misled_without):
        yield f"Texts that have it are far more often mistaken for {cue.pushes_toward}."


def _clearly_above(ours: Share | None, theirs: Share | None) -> bool:
    return bool(ours and theirs and ours.count >= 3 and ours.low > 2 * theirs.high)
