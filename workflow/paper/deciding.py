"""What would decide a claim whose verdict leaves it open."""

import math

from workflow.paper.findings import Finding
from workflow.paper.verdicts import FAILED_FIT, OUT_OF_DISTRIBUTION, UNDECIDED

# Beyond this, no run is feasible.
MOST_SEEDS = 1000


def what_would_decide(found: Finding, verdict: str) -> str:
    """Return a sentence for an undecided claim, and nothing for any other."""
    if verdict not in UNDECIDED:
        return ""
    if verdict == FAILED_FIT:
        return (
            "Its interval supports it, so it would be decided if the failed fits succeeded, as "
            "they may with more steps or a lower learning rate."
        )
    if verdict == OUT_OF_DISTRIBUTION:
        return "Resample ablation would decide it; list the model in evidence.resampled_models."
    if found.ours is None:
        return found.remark or "It could not be measured; a run in which its fits succeed would."
    return _more_data(found, *found.ours)


def _more_data(found: Finding, value: float, low: float, high: float) -> str:
    """Find the nearest verdict, if the mean stays and the interval shrinks as 1/√n."""
    # For each outcome, the interval's reach on that side and the distance to cover.
    outcomes = {"it is above its threshold": (value - low, value - found.threshold)}
    outcomes["it does not hold"] = high - value, found.threshold - value
    if found.paper is not None and found.paper > found.threshold:
        outcomes["it is too small"] = high - value, found.paper - value
    factors = {name: (reach / gap) ** 2 for name, (reach, gap) in outcomes.items() if gap > 0}
    outcome = min(factors, key=factors.__getitem__, default="")
    factor, of_rows = factors.get(outcome, math.inf), found.share_of_rows
    if factor * found.seeds > MOST_SEEDS:
        return f"It is too near a tie to decide: that would take over {MOST_SEEDS:,} seeds."
    # Seeds shrink only their own part of the variance.
    if factor * of_rows < 0.5:
        needed = (
            f"{_rounded_up(found.seeds * factor * (1 - of_rows) / (1 - factor * of_rows))} seeds"
        )
    else:
        needed = (
            f"{_rounded_up(found.seeds * factor)} seeds and {math.ceil(factor)} times the test rows"
        )
    shown = f"about {needed} would be enough to show that {outcome}"
    return f"If the mean stays, {shown}; it has {found.seeds}."


def _rounded_up(count: float) -> int:
    step = 5 if count < 100 else 50
    return step * (int(count) // step + 1)
