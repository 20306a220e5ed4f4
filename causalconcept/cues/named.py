"""Proving cues and swaps that were named beforehand, and so need no search."""

import random
from collections.abc import Sequence

import torch

from causalconcept.cues.corpus import Corpus, places_where
from causalconcept.cues.describing import describe_cue
from causalconcept.cues.edits import Controls, Suspect
from causalconcept.cues.proving import Comparison, Trial, compare_edits, run_trials
from causalconcept.cues.results import Cue, Swap
from causalconcept.models.split import Task
from causalconcept.text.editing import Phrase, substitute

# For each edit. It gives a rate an interval of at most five points each way.
MOST_TEXTS = 400
# More than this many are a family, and would make nonsense of a text if all were put in.
_MOST_TOGETHER = 3


def suspects_of(texts: Sequence[str], corpus: Corpus) -> list[Suspect]:
    """Give each text alone and, since they may act only together, a few of them as one."""
    groups = [[text] for text in texts] + [list(texts)] * (1 < len(texts) <= _MOST_TOGETHER)
    return [Suspect.seen_in(corpus, group, together=len(group) > 1) for group in groups]


def prove_cue(
    suspect: Suspect, corpus: Corpus, controls: Controls, seed: int, toward: int | None = None
) -> Cue:
    """Without `toward`, the cue's class is the one that its edits favour most."""
    masks = reversed(suspect.presence(corpus))
    hosts, owners = (corpus.select(places_where(mask)[:MOST_TEXTS]) for mask in masks)
    added, removed = compare_edits(suspect, hosts, owners, controls, seed)
    if toward is None:
        toward = int((_gains(added.edit) - _gains(removed.edit)).argmax())
    # With several labels, a cue may also switch one off, so any text can flip.
    if corpus.predictor.task is Task.SINGLE_LABEL:
        added = _among(added, ~added.edit.before.predicted[:, toward])
        removed = _among(removed, removed.edit.before.predicted[:, toward])
    return describe_cue(suspect, toward, (added, removed), corpus)


def _among(comparison: Comparison, chosen: torch.Tensor) -> Comparison:
    return comparison.where(chosen) if chosen.any() else comparison


def _gains(trial: Trial) -> torch.Tensor:
    return (trial.after - trial.before.probabilities).sum(0)


def prove_swap(old: str, new: str, corpus: Corpus, controls: Controls, seed: int) -> Swap:
    phrase, chance = Phrase.to_swap(old), random.Random(seed)
    present = corpus.having(phrase)
    owners = corpus.select(places_where(present)[:MOST_TEXTS])
    texts = [row.parts for row in owners.rows]
    swapped = [substitute(parts, phrase, new) for parts in texts]
    harmless = [controls.edit_elsewhere(parts, [phrase], chance, swap=True) for parts in texts]
    edit, control = run_trials([(owners, swapped), (owners, harmless)], "swapping")
    comparison = Comparison(edit, control).where(edit.read)
    toward = int(_gains(comparison.edit).argmax())
    proof = comparison.proof(toward)
    return Swap(
        old=old,
        new=new,
        pushes_toward=corpus.predictor.labels[toward],
        flip_rate=proof.flips.rate,
        share=round(float(present.double().mean()), 6),
        swapped=proof,
    )
