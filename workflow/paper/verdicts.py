"""The verdict on a claim: what its interval says, unless an objection overrules that.

To add a verdict, describe it in `VERDICTS`, and put a function that gives its reason or None in
`OBJECTIONS`.
"""

from typing import NamedTuple

from workflow.paper.findings import Finding
from workflow.paper.out_of_distribution import BY_REMOVAL, is_out_of_distribution

SHARE_OF_PAPER = 0.5
LEAST_WITHOUT_PAPER = 0.01
FAILED_FIT, OUT_OF_DISTRIBUTION = "rests on a failed fit", "rests on out-of-distribution removals"
UNDECIDED = (FAILED_FIT, OUT_OF_DISTRIBUTION, "inconclusive")


class Wording(NamedTuple):
    one: str  # what follows a count of one
    more: str
    meaning: str


# In the order of the page.
VERDICTS = {
    "holds": Wording("holds", "hold", "The effect is there, at half the paper's size or more."),
    "same sign, much smaller": Wording(
        "has the same sign but is much smaller",
        "have the same sign but are much smaller",
        f"The effect is there, but under half the paper's, or under {LEAST_WITHOUT_PAPER} where "
        "the paper reports none.",
    ),
    "true by construction": Wording(
        "is true by construction", "are true by construction", "Any method would pass this test."
    ),
    "too small": Wording(
        "is too small",
        "are too small",
        "There may be no effect at all, and there is none of the paper's size.",
    ),
    "does not hold": Wording(
        "does not hold", "do not hold", "The whole interval falls short of what the claim needs."
    ),
    FAILED_FIT: Wording(
        FAILED_FIT,
        "rest on a failed fit",
        "A fit on one side failed, so the figure leaves out seeds that might have changed it.",
    ),
    OUT_OF_DISTRIBUTION: Wording(
        OUT_OF_DISTRIBUTION,
        "rest on out-of-distribution removals",
        "The lead may come from giving a decoder an input unlike any that it was trained on.",
    ),
    "inconclusive": Wording(
        "is inconclusive", "are inconclusive", "This run cannot tell whether the claim is true."
    ),
}


def verdict(interval: list[float] | None, threshold: float, paper: float | None = None) -> str:
    """Return what the interval alone says."""
    if interval is None:
        return "inconclusive"
    _, low, high = interval
    if low > threshold:
        return "holds"
    if high <= threshold:
        return "does not hold"
    return "too small" if paper is not None and high < paper else "inconclusive"


def _failed_fit(found: Finding) -> str | None:
    """A failed seed is left out or counts as 0, so either side's failure can make a lead."""
    return None if found.claim.predicts_failure else found.failures or found.remark


def _out_of_distribution(found: Finding) -> str | None:
    fault = "Removals give the decoder out-of-distribution input"
    return found.naming(fault, is_out_of_distribution) if found.measures & BY_REMOVAL else None


def _much_smaller(found: Finding) -> str | None:
    if found.paper is not None and found.paper > 0:
        least, reason = SHARE_OF_PAPER * found.paper, f"{SHARE_OF_PAPER:.0%} of the paper's"
    else:
        least, reason = LEAST_WITHOUT_PAPER, f"{LEAST_WITHOUT_PAPER}"
    return f"Our figure is under {reason}." if found.ours and found.ours[0] < least else None


# To a claim that its interval supports. The first that has a reason decides.
OBJECTIONS = {
    "true by construction": lambda found: found.claim.by_construction,
    FAILED_FIT: _failed_fit,
    OUT_OF_DISTRIBUTION: _out_of_distribution,
    "same sign, much smaller": _much_smaller,
}


def judge(found: Finding) -> tuple[str, str]:
    """Return the verdict and its footnote, which names failed fits whatever the verdict."""
    by_interval = verdict(found.ours, found.threshold, found.paper)
    for name, objection in OBJECTIONS.items() if by_interval == "holds" else ():
        if reason := objection(found):
            return name, " ".join(dict.fromkeys([reason, found.failures])).strip()
    return by_interval, found.failures or found.remark


def count_verdicts(verdicts: list[str]) -> str:
    """Say how many claims got each verdict. Of the rarer ones, any that none got is left out."""
    *first, last = (
        f"{count} {words.one if count == 1 else words.more}"
        for name, words in VERDICTS.items()
        if (count := verdicts.count(name)) or name in ("holds", "does not hold", "inconclusive")
    )
    return f"Of {len(verdicts)} claims, {', '.join(first)} and {last}."
