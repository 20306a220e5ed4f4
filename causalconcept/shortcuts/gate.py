"""The gate: whether the flip rates are shown to be within a limit. docs/methods.md has the rule."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

from scipy.stats import binom

from causalconcept.cue_results import Check, Cue, Proof, Swap
from causalconcept.errors import InputError
from causalconcept.report.cue_views import (
    SEVERAL,
    describe_flips,
    edits_of,
    quoted_name,
    worst_class,
)
from causalconcept.shortcuts.corpus import Corpus

DEFAULT_MAX_FLIPS = 0.05
_LEVEL = 0.05


def check_limit(max_flips: float) -> float:
    """Validate `max_flips`, a share from 0 to 1."""
    if not (isinstance(max_flips, Real) and 0 <= float(max_flips) <= 1):
        raise InputError(f"The flips allowed cannot be {max_flips!r}; give a share from 0 to 1.")
    return float(max_flips)


def texts_needed(max_flips: float) -> int:
    """The smallest sample with a 95% chance of a flip, if the true rate is `max_flips`."""
    # No sample can prove a rate of 0, so that limit takes the default limit's sample size.
    rate = min(max_flips or DEFAULT_MAX_FLIPS, 1 - _LEVEL)
    return math.ceil(math.log(_LEVEL) / math.log(1 - rate))


def judged(proof: Proof, limit: float) -> Proof:
    """Drop the classes of a check's variant that have too few texts to show anything.

    Removing quotes, say, may apply to three texts, and one flip among them is no rate.
    """
    needed = texts_needed(limit)
    kept = [own for own in proof.classes if own.flips.texts >= needed or own.flips.count >= SEVERAL]
    return replace(proof, classes=kept)


@dataclass(frozen=True)
class Measurement:
    """A tested cue, swap or check. `evidence` maps each class to its (flips, distinct texts)."""

    result: Cue | Swap | Check
    evidence: Mapping[str, tuple[int, int]]


@dataclass(frozen=True)
class Gate:
    """The gate's failures as sentences: rates above the limit, and missing evidence."""

    excess: list[str]
    missing: list[str]

    @property
    def passed(self) -> bool:
        return not (self.excess or self.missing)


def run_gate(measurements: Sequence[Measurement], corpus: Corpus, limit: float) -> Gate:
    excess = [
        describe_flips(edit, worst)
        for result in (measurement.result for measurement in measurements)
        for edit, proof in edits_of(result)
        if (worst := worst_class(judged(proof, limit) if isinstance(result, Check) else proof))
        and worst.flips.rate > limit
    ]
    if (corpus.predicted == corpus.predicted[0]).all():
        missing = [
            f"The model predicts {', '.join(corpus.classes)} for every text; this limit needs "
            f"{texts_needed(limit)} different texts of each class, of two or more."
        ]
    else:
        missing = [line for measurement in measurements for line in _missing(measurement, limit)]
    return Gate(excess, missing)


def _missing(measurement: Measurement, limit: float) -> Iterator[str]:
    """Yield a sentence for each class whose sample is too small to pass."""
    result, needed = measurement.result, texts_needed(limit)
    name = quoted_name(result)
    few = [
        f"{count} text{'s' * (count != 1)} predicted {label}"
        for label, (_, count) in measurement.evidence.items()
        if count < needed
    ]
    if few:
        having = f" that have '{result.old}'" if isinstance(result, Swap) else ""
        yield (
            f"{name} could be tried on only {', '.join(few)}; this limit needs {needed} "
            f"different texts of each class{having}."
        )
    for label, (flips, count) in measurement.evidence.items():
        within = count >= needed and 0 < flips <= limit * count
        if within and binom.cdf(flips, count, min(1, 2 * limit)) > _LEVEL:
            yield (
                f"{name} flips {flips} of {count} texts predicted {label}, which does not "
                "rule out twice the limit; add texts of that class."
            )
