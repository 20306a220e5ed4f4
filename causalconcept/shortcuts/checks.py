"""Running a check, and judging it against its control. docs/methods.md has the rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import zip_longest
from random import Random
from statistics import median_high

import torch
from torch import Tensor

from causalconcept.cue_results import Check
from causalconcept.models.caching import CachedPredictor
from causalconcept.report.cue_views import surest_class
from causalconcept.shortcuts.check_edits import (
    GROUP,
    PADDING,
    CheckEdits,
    Variant,
    edit_longer,
    repeated,
)
from causalconcept.shortcuts.comparisons import compare
from causalconcept.shortcuts.corpus import Corpus, log_odds
from causalconcept.shortcuts.edits import Controls
from causalconcept.shortcuts.flips import ControlledTrial, Trial, clearly_more, run_trials, share_of
from causalconcept.shortcuts.group_words import FRAMES, NO_GROUP, bare
from causalconcept.text.matching import Parts

# The group words are ranked in the bare frames, and before this many of the least certain texts.
# A model that gives only decisions shows no gap until a text flips, and so gets more.
_BARE_FRAMES, _UNCERTAIN, _WITHOUT_PROBABILITIES = 2, 2, 10
# Neutral sentences are evidence to some models, so padding counts only if repeating a text also
# raises the same class's log-odds by this much, on average over this many texts.
_LEAST_SHIFT, _REPEATED = 0.05, 48
# A check fails if it clearly flips this much more of a class than its control, and mostly one way.
LEAST_EXCESS, _ONE_WAY = 0.1, 2
# A group word stands out with this share of the worst word's gap, if that is this many log-odds.
_OF_WORST_GAP, _LEAST_GAP = 0.33, 1


@dataclass(frozen=True, eq=False)
class Tried:
    """A variant of a check, with its trial. A `confounded` one cannot fail."""

    check: CheckEdits
    variant: Variant
    trial: ControlledTrial
    confounded: bool

    @cached_property
    def classes(self) -> dict[str, ControlledTrial]:
        return {
            name: self.trial.where(mask) for name, mask in self.trial.edit.before.classes.items()
        }

    @property
    def evidence(self) -> tuple[float, int]:
        """The highest lower bound of any class's flip rate, and the number of texts for a tie."""
        lows = (share_of(own.edit.flips).low for own in self.classes.values())
        return max(lows, default=0), len(self.trial.edit.edited)

    def fails(self, level: float) -> bool:
        """Whether it flips clearly more than its control, and one way, as noise does not."""
        edit, toward = self.trial.edit, self.trial.toward
        has_class = edit.before.predicted[:, toward]
        lost = ~edit.after.decisions[has_class, toward]
        back = float(lost.double().mean().nan_to_num())
        subsets = list(self.classes.values())
        subsets += [self.trial.where(~has_class)] * (len(subsets) > 2)
        return not self.confounded and any(
            (flips := share_of(own.edit.flips)).rate >= _ONE_WAY * back
            and flips.low - share_of(own.control.flips).rate >= LEAST_EXCESS
            and clearly_more(own.edit.flips, own.control.flips, level / len(subsets))
            for own in subsets
        )


class CheckTester:
    """Runs checks on one corpus. Edits depend on the text alone, so checks share their controls."""

    def __init__(self, corpus: Corpus, controls: Controls, seed: int, effort: float = 1) -> None:
        self.predictor = CachedPredictor(corpus.predictor)
        self._corpus = replace(corpus, predictor=self.predictor)
        self._controls, self._seed, self._effort = controls, seed, effort
        self._gaps: dict[str, Tensor] = {}

    def variants(self, check: CheckEdits, words: int | None = None) -> Sequence[Variant]:
        """Return a check's variants; of a `group` check, the `words` that would flip most texts."""
        if check.kind != GROUP:
            return check.variants
        self._measure_gaps([own.word or "" for own in check.variants])
        odds, others = self._log_odds, ~self._corpus.predicted

        def expected_flips(variant: Variant) -> float:
            gains = (odds + self._gaps[variant.word or ""]).sigmoid() - odds.sigmoid()
            return float(((gains * others).sum(0) / others.sum(0).clamp(min=1)).max())

        return sorted(check.variants, key=expected_flips, reverse=True)[:words]

    def run(self, check: CheckEdits, variant: Variant, per_class: int | Mapping[str, int]) -> Tried:
        """Run a variant and its control on up to `per_class` texts of each predicted class."""
        sides = variant.edit, variant.control or self._controls.insert_word

        def edit(parts: Parts) -> tuple[Parts, Parts]:
            edited, control = (edit_longer(parts, side, self._seed) for side in sides)
            return edited, control

        trial = compare(self._corpus, edit, per_class)
        confounded = False
        if check.name == PADDING:
            others = self._repeats.where(~self._repeats.before.predicted[:, trial.toward])
            confounded = bool(others.edited) and others.shift(trial.toward) < _LEAST_SHIFT
        return Tried(check, variant, trial, confounded)

    def describe(self, tried: Sequence[Tried], level: float, worst: Tried | None = None) -> Check:
        """Judge a check's variants at significance `level`, and give the `worst` one's proof."""
        failing = [own for own in tried if own.fails(level)]
        worst = worst or max(failing or tried, key=lambda own: own.evidence)
        toward, check = worst.trial.toward, worst.check
        proof = worst.trial.proof(toward, worst.trial.can_flip(toward, has_class=False))
        words = [own.word for own in check.variants if own.word]
        gaps = {bare(word): round(float(self._gaps[word][toward]), 4) for word in words}
        gaps = dict(sorted(gaps.items(), key=lambda item: -item[1]))
        named = [bare(own.variant.word) for own in (worst, *failing) if own.variant.word]
        alike = (
            word
            for word, gap in gaps.items()
            if gap >= max(_LEAST_GAP, _OF_WORST_GAP * gaps[named[0]])
        )
        return Check(
            name=check.name,
            kind=check.kind,
            edit=worst.variant.description,
            texts=list(dict.fromkeys([*named, *alike])) if failing else [],
            pushes_toward=self._corpus.predictor.labels[toward],
            flip_rate=surest.flips.rate if (surest := surest_class(proof)) else 0.0,
            failed=bool(failing),
            edited=proof,
            gaps=gaps,
        )

    @cached_property
    def _repeats(self) -> Trial:
        texts = self._corpus.select(range(min(len(self._corpus), _REPEATED)))
        edited = [edit_longer(parts, lambda text, _: repeated(text), 0) for parts in texts.texts]
        return run_trials([(texts, edited)], "repeating texts")[0]

    @property
    def _log_odds(self) -> Tensor:
        return log_odds(self._corpus.probabilities, self._corpus.predictor.task)

    def _measure_gaps(self, words: list[str]) -> None:
        """Each word's mean rise in each class's log-odds, over the words that name no group."""
        texts, predictor = self._corpus.texts, self._corpus.predictor
        sizes, margins = [sum(map(len, parts)) for parts in texts], self._log_odds.abs().amin(1)
        margins += 100 * (torch.tensor(sizes) > median_high(sizes))
        # From each class in turn, as a text cannot move toward the class that it has already.
        order = margins.argsort(stable=True)
        ranked = [order[mask[order]].tolist() for mask in self._corpus.classes.values()]
        ranked.sort(key=lambda own: margins[own[0]])
        rows = list(
            dict.fromkeys(row for turn in zip_longest(*ranked) for row in turn if row is not None)
        )
        is_hard = bool((self._corpus.probabilities % 1 == 0).all())
        carriers = [(texts[rows[0]], frame) for frame in FRAMES[:_BARE_FRAMES]]
        carriers += [
            (texts[row], f"{FRAMES[-1 - number % len(FRAMES)]} {{}}")
            for number, row in enumerate(rows[: _carriers(self._effort if is_hard else 0)])
        ]
        carried = [
            edit_longer(parts, partial(_filled, frame, word), self._seed)
            for word in (*NO_GROUP, *words)
            for parts, frame in carriers
        ]
        odds = log_odds(predictor(carried, "comparing words").probabilities, predictor.task)
        neutral, own = odds.unflatten(0, (-1, len(carriers))).tensor_split([len(NO_GROUP)])
        self._gaps |= zip(words, (own - neutral.median(0).values).mean(1), strict=True)


def _filled(frame: str, word: str, text: str, _: Random) -> str:
    return frame.format(word, text)


def _carriers(effort: float) -> int:
    return max(_UNCERTAIN, int(effort**2 * _WITHOUT_PROBABILITIES))


def side_queries(checks: Sequence[CheckEdits], effort: float = 1) -> int:
    """An upper bound on the texts that rank the group words, and that confirm padding."""
    words = sum(len(check.variants) for check in checks if check.kind == GROUP)
    ranking = (words + len(NO_GROUP) * bool(words)) * (_BARE_FRAMES + _carriers(effort))
    return ranking + _REPEATED * any(check.name == PADDING for check in checks)
