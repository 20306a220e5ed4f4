"""Mark effects that mostly come from giving a decoder out-of-distribution input."""

from dataclasses import replace

from workflow.report.measures import Measures
from workflow.report.table import Number

BY_REMOVAL = frozenset({"ace", "delta_acc"})
# Set after the results were seen, as docs/results.md says.
LARGEST_SHARE = 0.5
_NOTE = (
    "Out of distribution{seeds}: most of the ACE comes from concepts whose scores are never near "
    "0, so removing them gives the decoder an input unlike any that it was trained on."
)


def is_out_of_distribution(run: Measures) -> bool:
    """Records of release 71700db lack the measure, and are not marked."""
    return bool((run.value("ace_off_data") or 0) > LARGEST_SHARE)


def with_distribution_note(number: Number, measure: str, rows: Measures) -> Number:
    """`rows` are those of the seeds behind `number`."""
    runs = list(rows.groups("seed")) if measure in BY_REMOVAL else []
    if not (count := sum(map(is_out_of_distribution, runs))):
        return number
    note = _NOTE.format(seeds=f" in {count} of {len(runs)} seeds" * (len(runs) > 1))
    return replace(number, note=f"{note} {number.note}".strip())
