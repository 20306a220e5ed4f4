"""Measuring two models on the same texts, overall and in groups, and the gate on their drops."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from scipy.stats import norm
from torch import Tensor

from causalconcept.comparison_results import Change, Group, WorstGroup
from causalconcept.errors import InputError
from causalconcept.reading.table import as_text
from causalconcept.report.comparison_views import describe_change
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.flips import share_of

MAX_VALUES = 200
# Among smaller groups, the worst would be whichever has one mistake.
_LEAST_TEXTS = 10
_Z = 1.959964


def read_groups(by: Mapping[str, Iterable[Any]], count: int) -> dict[str, list[str]]:
    """Validate the columns to group `count` texts by, and return their values as text."""
    if not hasattr(by, "items"):
        raise InputError("by is no mapping; give each column's name with its value for each text.")
    columns = {str(name): [as_text(cell).strip() for cell in cells] for name, cells in by.items()}
    for name, values in columns.items():
        if len(values) != count:
            raise InputError(
                f"There are {count} texts and {len(values)} values of '{name}'; give one for each."
            )
        if len(set(values)) > MAX_VALUES:
            raise InputError(
                f"The column '{name}' has over {MAX_VALUES} values; choose one that names groups."
            )
    return columns


def measure_groups(before: Corpus, after: Corpus, columns: Mapping[str, list[str]]) -> list[Group]:
    """Measure all the texts, and then those of each value of each column."""
    groups = [_group(None, None, torch.ones(len(before), dtype=torch.bool), before, after)]
    for column, cells in columns.items():
        values = [cells[row.number] for row in before.rows]
        numbers = {value: number for number, value in enumerate(sorted(set(values)))}
        codes = torch.tensor([numbers[value] for value in values])
        groups += (_group(column, own, codes == numbers[own], before, after) for own in numbers)
    return groups


def _group(
    column: str | None, value: str | None, mask: Tensor, before: Corpus, after: Corpus
) -> Group:
    old, new = before.predicted[mask], after.predicted[mask]
    labelled, truth = before.labelled[mask], before.labels[mask]
    measures: list[tuple[str, str | None, Tensor, Tensor, Tensor]] = [
        ("accuracy", None, (old == truth).all(1), (new == truth).all(1), labelled)
    ]
    for index, label in enumerate(before.predictor.labels):
        for measure, rows in (("recall", truth), ("false_positive_rate", ~truth)):
            measures += [(measure, label, old[:, index], new[:, index], labelled & rows[:, index])]
    changes = [
        paired_change(measure, label, first[rows], second[rows])
        for measure, label, first, second, rows in measures
        if rows.any()
    ]
    return Group(
        column=column, value=value, agreement=share_of((old == new).all(1)), changes=changes
    )


def paired_change(measure: str, label: str | None, before: Tensor, after: Tensor) -> Change:
    """Compare two rates on the same texts, with the interval of Agresti and Min (2005)."""
    gained, lost = float((after & ~before).sum()) + 0.5, float((before & ~after).sum()) + 0.5
    count = len(before) + 2
    reach = _Z * (gained + lost - (gained - lost) ** 2 / count) ** 0.5 / count
    low, high = (
        round(max(-1, min(1, (gained - lost) / count + own)), 6) for own in (-reach, reach)
    )
    shares = {"before": share_of(before), "after": share_of(after)}
    return Change(measure=measure, label=label, low=low, high=high, **shares)


def worst_group(groups: Sequence[Group], side: str) -> WorstGroup | None:
    """Return the lowest recall of the model on one `side`, "before" or "after"."""
    cells = [
        WorstGroup(
            column=group.column, value=group.value, label=own.label, recall=getattr(own, side)
        )
        for group in groups
        for own in group.changes
        if own.measure == "recall" and own.label is not None and own.before.texts >= _LEAST_TEXTS
    ]
    return min(cells, key=lambda cell: cell.recall.rate, default=None)


def excess_drops(groups: Sequence[Group], max_drop: float) -> Iterator[str]:
    """Yield a sentence for each drop of over `max_drop` points, the largest first.

    Apart from overall accuracy, a drop must be significant, with Bonferroni's correction for
    the groups and classes, or some group would fail by chance.
    """
    whole = groups[0]
    if not whole.changes and (changed := round(100 * (1 - whole.agreement.rate), 4)) > max_drop:
        yield f"{changed:.1f}% of the predictions changed; without labels, each is a drop."
    # With two classes, each one's false positives are the other's lost recall.
    tests = sum(max(1, len(group.changes) // 2) for group in groups)
    stretch = float(norm.isf(0.025 / tests)) / _Z
    drops = [
        (change, group)
        for group in groups
        for change in group.changes
        if round(100 * change.drop, 4) > max_drop
        and (
            abs(change.high + change.low) > stretch * (change.high - change.low)
            or change is whole.changes[0]
        )
    ]
    for change, group in sorted(drops, key=lambda pair: -pair[0].drop):
        yield describe_change(change, group)
