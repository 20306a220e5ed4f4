"""Names and layouts of earlier releases that still work."""

from typing import Any

from workflow import RESULTS

# A scale that was once chosen and kept here still holds.
SCALE_FILE = RESULTS / "scale.txt"
# Each is written too, as a copy of the table that took its place.
TABLES = {"deciding": "mean_f1"}
# The rules that records may be named after, and what they are called today.
_STEPS = {"measure": "evaluate", "examine": "evaluate"}


def step_of(record_name: str) -> str:
    step = record_name.partition("-")[0]
    return _STEPS.get(step, step)


def flat_values(values: dict[str, Any]) -> dict[str, Any]:
    """Return one run's values, some of which a record may keep under the key `measures`."""
    return values | values.get("measures", {})


def current_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a stage's recorded settings in the form in which any release's can be compared."""
    return {
        key: current_settings(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if key != "only_if_named" and (key, value) != ("engine", "plain")
    }


def carry_over_resources(settings: Any) -> None:
    """Give `evaluate` the threads and resources that a profile sets for a rule that it replaced."""
    for kind in ("overwrite_threads", "overwrite_resources"):
        given = dict(getattr(settings, kind))
        setattr(settings, kind, {_STEPS[old]: given[old] for old in _STEPS if old in given} | given)
