"""Assembling a `Cue` from its proofs, with the signs that it may be a shortcut."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from causalconcept.cue_results import Cue, Proof, Share
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import Candidate, is_mark
from causalconcept.shortcuts.flips import share_of
from causalconcept.shortcuts.relatives import covers

# The lower ends of the flip rates from inserting and from deleting a cue.
_OVERRIDES, _DECIDES = 0.65, 0.29
# Legitimate features often show one sign, such as overriding any text.
_SIGNS_TO_SUSPECT = 2
_HARDLY_EVER, _OFTEN_WRONG = 0.02, 0.2
_STRONG, _NEEDED, _FAR_LESS = 0.45, 0.2, 6


def describe_cue(
    candidate: Candidate,
    toward: int,
    added: Proof,
    removed: Proof,
    corpus: Corpus,
    similar_words: Sequence[str] = (),
    similar: Share | None = None,
) -> Cue:
    """Build the result for a tested cue. Its frequency and false positives come from `corpus`."""
    present, _ = candidate.presence(corpus)
    labelled, predicted = corpus.labelled.any(), corpus.predicted[:, toward]
    misled, without = false_positive_rates(corpus, present, toward)
    cue = Cue(
        texts=candidate.texts,
        kind=candidate.kind,
        pushes_toward=corpus.predictor.labels[toward],
        flip_rate=worst_rate(added, removed),
        share=round(float(present.double().mean()), 6),
        position=candidate.position,
        added=added,
        removed=removed,
        similar_words=list(similar_words),
        similar=similar,
        misled=misled if labelled else None,
        misled_without=without if labelled else None,
        mistakes=excess_mistakes(misled, without) if labelled else None,
        concept=None,
        signs=[],
    )
    if not cue.beats_control:
        return cue
    counts = torch.stack([corpus.containing(phrase) for phrase in candidate.phrases]).sum(0)
    never_meet = candidate.together or bool((counts > 1).sum() <= _HARDLY_EVER * present.sum())
    # Insults decide their texts too, but so would any other insult.
    by_meaning = bool(similar and 3 * similar.rate > 2 * added.flips.rate)
    template = (
        added.flips.low >= _NEEDED and never_meet and covers(present, predicted) and not by_meaning
    )
    # A good feature misleads too in the few texts of other classes that have it.
    often_wrong = misled.count >= _OFTEN_WRONG * int((present & corpus.labelled).sum())
    signs = list(_signs(cue, template, often_wrong))
    suspect = template or _is_memorised(cue) or len(signs) >= _SIGNS_TO_SUSPECT
    return replace(cue, signs=signs, suspect=suspect)


def _is_memorised(cue: Cue) -> bool:
    """Whether similar words do almost nothing.

    A word with two senses, such as "poor", shows that too. But the rest of its texts agrees with
    it, so deleting it changes little.
    """
    added, removed = cue.added.flips, cue.removed.flips
    acts = added.low >= _STRONG and removed.rate >= _NEEDED
    return bool(acts and cue.similar and _FAR_LESS * cue.similar.rate < added.rate)


def false_positive_rates(corpus: Corpus, present: Tensor, toward: int) -> tuple[Share, Share]:
    """One class's false positive rate in the labelled texts that have a cue, and in the others."""
    others, predicted = corpus.labelled & ~corpus.labels[:, toward], corpus.predicted[:, toward]
    return share_of(predicted[others & present]), share_of(predicted[others & ~present])


def excess_mistakes(misled: Share, without: Share) -> float:
    """The false positives in a cue's texts, beyond what the other texts' rate would give."""
    return round(misled.count - misled.texts * without.rate, 1)


def worst_rate(*proofs: Proof) -> float:
    """The highest flip rate of any class in these proofs."""
    return max((counts.flips.rate for proof in proofs for counts in proof.classes), default=0.0)


def _signs(cue: Cue, template: bool, often_wrong: bool) -> Iterator[str]:
    """Yield the heuristic signs of a shortcut. A legitimate feature can show them too."""
    added, is_words = cue.added.flips, cue.kind in ("word", "family")
    if added.low >= _OVERRIDES:
        yield "It overrides most texts that it is inserted into."
    if cue.removed.flips.low >= _DECIDES and (
        not is_words or (cue.similar and 3 * cue.similar.rate < added.rate)
    ):
        yield "Its texts often say otherwise once it is deleted."
    if template:
        yield f"Most texts that are predicted {cue.pushes_toward} have it, as if from a template."
    if cue.kind == "together" and not cue.position and not all(map(is_mark, cue.texts)):
        yield "Its parts act together, wherever they stand."
    if cue.position:
        yield f"It nearly always stands at the {cue.position} of a text, as a tag does."
    if all(map(is_mark, cue.texts)):
        yield "It is a mark, and not a word."
    if _is_memorised(cue):
        yield "Similar words do far less, so the model goes by this spelling more than its meaning."
    if often_wrong and _clearly_above(cue.misled, cue.misled_without):
        yield f"Texts that have it are far more often mistaken for {cue.pushes_toward}."


def _clearly_above(first: Share | None, second: Share | None) -> bool:
    return bool(first and second and first.count >= 3 and first.low > 2 * second.high)
