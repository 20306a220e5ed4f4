"""Comparing a model before and after a repair, on texts that it was not trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch

from causalconcept.cues.corpus import Corpus, places_where
from causalconcept.cues.describing import ENOUGH_TEXTS
from causalconcept.cues.edits import Controls, Suspect
from causalconcept.cues.named import prove_cue
from causalconcept.cues.proving import Trial, clearly_more, share_of
from causalconcept.cues.results import Cue, Proof
from causalconcept.reading.rows import Row
from causalconcept.text.editing import remove

# What a cue may still flip beyond its control, and what else may be lost or moved.
_FLIPS_LEFT, _ACCURACY_LOST, _CHANGED, _SHARE_MOVED = 0.05, 0.02, 0.10, 0.10
_WORST = 8
_FEW_TEXTS = 100


@dataclass(frozen=True)
class Outcome:
    verdict: str
    reasons: list[str]
    before: list[Cue]
    after: list[Cue]
    side_effects: dict[str, Any]


def _acting(cue: Cue, least_texts: int = ENOUGH_TEXTS) -> list[Proof]:
    """The edits that flip more than their controls do, by a margin that matters."""
    return [
        proof
        for proof in (cue.added, cue.removed)
        if proof.flips.rate - proof.control.rate > _FLIPS_LEFT
        and (proof.beats_control or (proof.flips.rate >= 0.5 and proof.flips.texts >= least_texts))
    ]


def may_still_act(cue: Cue) -> bool:
    """A hint is enough to train on, though not for a verdict."""
    return bool(_acting(cue, least_texts=1))


def compare_models(old: Corpus, new: Corpus, suspects: Sequence[Suspect], seed: int) -> Outcome:
    """The two have the same rows. Both get the same edits, and the old model's class for a cue."""
    controls, classes = Controls(old), old.predictor.labels
    before = [prove_cue(suspect, old, controls, seed) for suspect in suspects]
    after = [
        prove_cue(suspect, new, controls, seed, classes.index(cue.pushes_toward))
        for suspect, cue in zip(suspects, before, strict=True)
    ]
    clean = torch.stack([suspect.presence(old)[1] for suspect in suspects]).all(0)
    others, cued = (
        Trial(old, [row.parts for row in old.rows], new.probabilities).select(places_where(mask))
        for mask in (clean, ~clean)
    )
    failures = [
        f"{' + '.join(cue.texts)} still changes {proof.flips.count} of {proof.flips.texts} "
        "predictions."
        for cue in after
        for proof in _acting(cue)[:1]
    ]
    judged = old.select(places_where(clean)), new.select(places_where(clean))
    if len(others.edited) < _FEW_TEXTS:
        judged = _without_cues(old, suspects), _without_cues(new, suspects)
    harms = list(_harms(*judged))
    if harms or failures:
        verdict = "did harm" if harms else "did not work"
    else:
        verdict = "worked" if any(map(_acting, before)) else "was not needed"
    reasons = harms + failures
    if verdict == "was not needed":
        reasons.append("No cue changed clearly more predictions than a harmless edit before it.")
    if len(old) < _FEW_TEXTS:
        reasons.append(
            f"Only {len(old)} texts were left to check on, too few to show a small harm; give "
            "more texts."
        )
    groups = {"other_texts": (others, clean), "cued_texts": (cued, ~clean)}
    side_effects = {
        name: _changes(trial, new.select(places_where(mask)))
        for name, (trial, mask) in groups.items()
    }
    return Outcome(verdict, reasons, before, after, side_effects)


def _without_cues(corpus: Corpus, suspects: Sequence[Suspect]) -> Corpus:
    """For a cue that is in most texts. Their labels may be its doing, and are left out."""
    phrases = [phrase for suspect in suspects for phrase in suspect.phrases]
    cleaned = ((row, remove(row.parts, phrases)) for row in corpus.rows)
    rows = [row if parts == row.parts else Row(row.number, parts, None) for row, parts in cleaned]
    return Corpus.predict(corpus.predictor, rows)


def _harms(old: Corpus, new: Corpus) -> Iterator[str]:
    """With labels a changed prediction may be a mended one, so only accuracy counts."""
    if old.labelled.sum() >= len(old) / 2:
        was, now = (own.right[old.labelled] for own in (old, new))
        lost = float(was.float().mean() - now.float().mean())
        if lost > _ACCURACY_LOST and (clearly_more(was, now) or lost > 2 * _ACCURACY_LOST):
            yield (
                f"On texts without the cue, accuracy fell from {was.float().mean():.1%} to "
                f"{now.float().mean():.1%}."
            )
        return
    if (changed := float((old.predicted != new.predicted).any(1).float().mean())) > _CHANGED:
        yield f"{changed:.0%} of the predictions changed on texts without the cue."
    shares = (own.predicted.float().mean(0).tolist() for own in (old, new))
    for name, was_share, share in zip(old.predictor.labels, *shares, strict=True):
        if abs(share - was_share) > _SHARE_MOVED:
            yield f"On texts without the cue, {name} went from {was_share:.0%} to {share:.0%}."


def _changes(trial: Trial, new: Corpus) -> dict[str, Any]:
    old = trial.before
    sides = {"before": old, "after": new}
    moved = (trial.after - old.probabilities).abs().amax(1)
    worst = [place for place in moved.argsort(descending=True).tolist() if trial.flips[place]]
    labels = [old.rows[place].label for place in worst[:_WORST]]
    return {
        "texts": len(old),
        "agreement": asdict(share_of(~trial.flips)),
        "accuracy": {name: asdict(share_of(own.right[old.labelled])) for name, own in sides.items()}
        if old.labelled.any()
        else None,
        "class_shares": {
            label: {name: share_of(own.predicted[:, index]).rate for name, own in sides.items()}
            for index, label in enumerate(old.predictor.labels)
        },
        "worst_changes": [
            {key: value for key, value in asdict(example).items() if key != "edited"}
            | {"label": label}
            for example, label in zip(trial.examples(worst[:_WORST]), labels, strict=True)
        ],
    }
