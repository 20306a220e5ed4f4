"""Wording about a comparison that the console, the HTML report and the gate share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from causalconcept.comparison_results import Change, Group, WorstGroup
from causalconcept.errors import printable

_SHOWN = 5
_MEASURES = {
    "accuracy": "Accuracy",
    "recall": "Recall of {}",
    "false_positive_rate": "False positive rate of {}",
}


def measure_name(change: Change) -> str:
    return _MEASURES[change.measure].format(change.label)


def difference(change: Change) -> str:
    """The change in points, with its interval."""
    values = (change.after.rate - change.before.rate, change.low, change.high)
    return "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(*(100 * value for value in values))


def describe_change(change: Change, group: Group) -> str:
    """Say in a sentence how one measure changed in one group.

    Args:
        change: The measure.
        group: The texts that it was taken on.
    """
    return (
        f"{measure_name(change)} on {group.name} went from {change.before.rate:.1%} to "
        f"{change.after.rate:.1%} of {change.before.texts:,} texts, by {difference(change)} points."
    )


def headlines(found: Mapping[str, Any]) -> list[str]:
    """The sentences that open the report: the verdict, the main changes and the worst groups.

    Args:
        found: The fields of a `Comparison`.
    """
    groups, limit, reasons = found["groups"], found["max_drop"], found["reasons"]
    whole, lines = groups[0], []
    if limit is not None:
        verdict = "Failed: the second model is" if reasons else "Passed: the second model is not"
        lines += [f"{verdict} more than {limit:g} points worse.", *reasons[:_SHOWN]]
        drops = ((own, group) for group in groups for own in group.changes)
        if not reasons and (over := [pair for pair in drops if 100 * pair[0].drop > limit + 1e-4]):
            largest = describe_change(*max(over, key=lambda pair: pair[0].drop))
            lines.append(f"Larger drops within a class or group may be chance. {largest}")
    lines.append(f"The models agree on {whole.agreement.rate:.1%} of {found['texts']:,} texts.")
    lines += [describe_change(change, whole) for change in whole.changes[:1]]
    lines += _largest(groups)
    for name, worst in (("first", found["worst_before"]), ("second", found["worst_after"])):
        lines += [f"The {name} model's worst group: {_describe_worst(worst, groups)}"] * bool(worst)
    return list(dict.fromkeys(lines))


def overview(found: Mapping[str, Any]) -> str:
    """The console output.

    Args:
        found: The fields of a `Comparison`.
    """
    return "\n".join(map(printable, headlines(found)))


def _largest(groups: Sequence[Group]) -> Iterator[str]:
    """Describe the largest significant losses and gains in recall, or else the least agreement."""
    recalls = [
        (change, group)
        for group in groups
        for change in group.changes
        if change.measure == "recall" and change.significant
    ]
    for sign in (1, -1):
        ranked = sorted(recalls, key=lambda pair: -sign * pair[0].drop)[: _SHOWN // 2 + 1]
        yield from (describe_change(*pair) for pair in ranked if sign * pair[0].drop > 0)
    if len(groups) > 1 and not groups[0].changes:
        least = min(groups[1:], key=lambda group: group.agreement.high)
        yield f"They agree least on {least.name}: {least.agreement.rate:.1%}."


def _describe_worst(worst: WorstGroup | None, groups: Sequence[Group]) -> str:
    if worst is None:
        return ""
    group = next(own for own in groups if (own.column, own.value) == (worst.column, worst.value))
    recall = worst.recall
    return f"recall of {worst.label} on {group.name} is {recall.rate:.1%} of {recall.texts:,}."
