"""Running all checks within a budget: each on a few texts, and the suspect ones on more."""

from collections.abc import Sequence
from heapq import nlargest

from causalconcept.cue_results import Check
from causalconcept.runtime.progress import progress
from causalconcept.shortcuts.check_edits import GROUP, CheckEdits
from causalconcept.shortcuts.checks import LEAST_EXCESS, CheckTester, Tried, side_queries
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import Controls
from causalconcept.shortcuts.flips import LEVEL, share_of

# A variant's texts over all classes, at each look, and the texts for all looks after the first.
_LOOKS, _FOLLOW_UP = (24, 80, 200), 800
# Only this many classes share a later look, so that each has enough texts to fail.
_SUSPECT_CLASSES = 4
# A class is suspect if it loses this share of its margin. A group word's loss counts less, or a
# topic model would spend all its texts on countries and religions.
_LEAST_DAMAGE, _GROUP_WEIGHT = 0.02, 0.5


def run_checks(
    corpus: Corpus, checks: Sequence[CheckEdits], seed: int, effort: float = 1
) -> list[Check]:
    """Return the result of each check, worst first.

    Args:
        corpus: The user's texts.
        checks: The checks to run.
        seed: For the edits.
        effort: Scales the number of texts that the model is sent.
    """
    tester = CheckTester(corpus, Controls(corpus), seed, effort)
    first = _first_look(len(corpus.classes), effort)
    sizes = [first, *(size // min(len(corpus.classes), _SUSPECT_CLASSES) for size in _LOOKS[1:])]
    looks = {
        tester.run(check, variant, first): dict.fromkeys(corpus.classes, first)
        for check in progress(checks, "checks")
        for variant in tester.variants(check, 1)
    }
    # Bonferroni's correction, for the variants and for testing each at every look.
    level = LEVEL / len(sizes) / max(1, sum(bool(tried.classes) for tried in looks))
    failed = {tried.check.name for tried in looks if tried.fails(level)}
    suspects = {tried: _suspect_classes(tried, looks[tried], sizes[-1]) for tried in looks}
    budget = tester.predictor.queries + effort * _FOLLOW_UP
    while waiting := [own for own in suspects if suspects[own] and own.check.name not in failed]:
        tried = max(waiting, key=lambda own: max(suspects[own].values()))
        now = looks[tried]
        more = {name: min(n for n in sizes if n > now[name]) for name in suspects.pop(tried)}
        if tester.predictor.queries + 2 * sum(more[name] - now[name] for name in more) <= budget:
            longer = tester.run(tried.check, tried.variant, looks.pop(tried) | more)
            looks[longer] = now | more
            suspects[longer] = _suspect_classes(longer, looks[longer], sizes[-1])
            failed |= {longer.check.name} if longer.fails(level) else set()
    found = [tester.describe([own for own in looks if own.check is one], level) for one in checks]
    return sorted(found, key=lambda check: (check.failed, check.flip_rate), reverse=True)


def most_queries(checks: Sequence[CheckEdits], classes: int, effort: float) -> int:
    """An upper bound on the number of texts that `run_checks` sends to the model."""
    variants = sum(1 if check.kind == GROUP else len(check.variants) for check in checks)
    first = 2 * classes * variants * _first_look(classes, effort)
    return side_queries(checks, effort) + first + int(effort * _FOLLOW_UP)


def _first_look(classes: int, effort: float) -> int:
    return max(1, round(effort * _LOOKS[0] / classes))


def _suspect_classes(tried: Tried, asked: dict[str, int], most: int) -> dict[str, float]:
    """The classes that could fail with more texts, each with the margin that the edit takes."""
    found = {}
    for name, own in tried.classes.items():
        flips, control = share_of(own.edit.flips), share_of(own.control.flips)
        damage = float((own.edit.damage - own.control.damage).mean())
        has_more = asked[name] <= flips.texts and asked[name] < most
        if has_more and damage > _LEAST_DAMAGE and flips.high - control.rate > 1.5 * LEAST_EXCESS:
            found[name] = damage * (_GROUP_WEIGHT if tried.check.kind == GROUP else 1)
    return {name: found[name] for name in nlargest(_SUSPECT_CLASSES, found, key=found.__getitem__)}
