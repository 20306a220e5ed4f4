"""The shortcut benchmark's records as measures. A data set is a corpus with one flaw."""

from collections.abc import Iterator

from workflow.config.fields import Json
from workflow.report.measures import Row
from workflow.report.results import Results
from workflow.shortcuts.config import ShortcutsConfig

_BY_METHOD = {"rank": "rank", "clean": "accuracy_clean", "cued": "accuracy_cued"}
_BY_METHOD |= {"worst": "accuracy_worst_group"}


class ShortcutResults(Results[ShortcutsConfig]):
    def rows(self) -> Iterator[Row]:
        for case in self.plan["cases"]:
            name = "shortcut-{corpus}-{model}-{flaw}-seed{seed}".format(**case)
            yield from case_rows(case, self.values(name, {}))
        for case in self.plan.get("identity", []):
            values = self.values("identity-{model}-seed{seed}".format(**case), {})
            yield from _identity_rows(case, values)

    @property
    def seeds(self) -> str:
        count = self.config.shortcuts.seeds
        return f"{count} seed{'s' * (count > 1)}"


def case_rows(case: Json, values: Json) -> Iterator[Row]:
    """A cue that a method did not list has no rank. A text, such as a verdict, is a note."""
    key = {"experiment": "shortcuts", "dataset": f"{case['corpus']}_{case['flaw']}"}
    key |= {"model": case["model"], "seed": case["seed"]}
    for name, value in values.items():
        method, _, measure = name.rpartition("_")
        if isinstance(value, str):
            yield key | {"measure": name, "note": value, "exported": False}
        elif value is not None and measure in _BY_METHOD:
            yield key | {"method": method, "measure": _BY_METHOD[measure], "value": value}
        elif value is not None:
            yield key | {"measure": name, "value": value}


def _identity_rows(case: Json, values: Json) -> Iterator[Row]:
    """The data set of a rate is the HateCheck group that it is about."""
    key = {"experiment": "identity", "dataset": "tweets", **case}
    for method, own in values.get("methods", {}).items():
        yield key | {"method": method, "measure": "accuracy", "value": own["accuracy"]}
        for measure in ("false_positives", "recall"):
            for group, value in own[measure].items():
                yield key | {"dataset": group, "method": method, "measure": measure, "value": value}
    if values:
        yield key | {"measure": "place", "value": values["place"] or 0}
        yield key | {"measure": "verdict", "note": values["verdict"], "exported": False}
