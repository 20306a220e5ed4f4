"""Marks on effects that mostly come from pushing a decoder off its data."""

from collections.abc import Sequence
from dataclasses import replace

from workflow.report.results import RunResult
from workflow.report.table import Number

BY_REMOVAL = frozenset({"ace", "delta_acc"})
# Set after the results were seen, as docs/results.md says.
LARGEST_SHARE = 0.5
_NOTE = (
    "Off the data{seeds}: most of the ACE comes from concepts whose scores are never near 0, so "
    "removing them gives the decoder an input unlike any that it was trained on."
)


def is_off_data(run: RunResult) -> bool:
    """Records of release 71700db lack the measure, and are not marked."""
    return bool(run.get("ace_off_data", 0) > LARGEST_SHARE)


def with_off_data_note(number: Number, measure: str, runs: Sequence[RunResult]) -> Number:
    """`runs` are the seeds behind `number`."""
    if measure not in BY_REMOVAL or not (count := sum(map(is_off_data, runs))):
        return number
    note = _NOTE.format(seeds=f" in {count} of {len(runs)} seeds" * (len(runs) > 1))
    return replace(number, note=f"{note} {number.note}".strip())
