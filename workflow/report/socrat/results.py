"""The stage's records, joined up."""

from typing import Any

from workflow.config.socrat import Socrat
from workflow.report.results import StageResults
from workflow.report.table import Number

METHODS = {
    "masked_lm": "SOCRAT, masked words",
    "edits": "SOCRAT, random edits",
    "dictionary": "SOCRAT, dictionary words and edits",
    "vae": "SOCRAT, VAE",
    "attention": "Attention",
    "diagonal": "Diagonal",
    "leave_one_out": "Leave one out",
}
BASELINES = ("attention", "diagonal", "leave_one_out")


class SocratResults(StageResults):
    run_steps = ("short",)

    @property
    def socrat(self) -> Socrat:
        return self.config.socrat

    def model(self, name: str) -> str:
        return self.socrat.models[name].label

    def data(self, name: str) -> str:
        return self.socrat.data[name].label

    def found(self, kind: str, model: str) -> dict[str, Any]:
        """The values of one experiment's jobs on one model. Empty if it was not run."""
        return {
            key: value
            for name, record in self.records.items()
            if name.split("-")[:2] == [kind, model]
            for key, value in record["values"].items()
        }

    def alignments(self, model: str) -> list[tuple[str, int | None, dict[str, Any]]]:
        """Each method, with its number of perturbations if it has any, and its values."""
        found, rows = self.found("align", model), []
        for method in filter(found.__contains__, METHODS):
            by_count = {0: found[method]} if method in BASELINES else found[method]
            rows += [(method, int(count) or None, values) for count, values in by_count.items()]
        return rows

    def about(self, text: str, *datasets: str) -> str:
        """A caption that also says which of `datasets`, or else of all, could not be had."""
        gaps = [
            f" What needs {self.data(name)} was not built, because {reason}."
            for name, reason in self.plan["missing"].items()
            if name in datasets or not datasets
        ]
        return self.caption(text + "".join(gaps))


def estimate(values: list[float] | None, format: str = ".2f") -> Number:
    return (
        Number(values[0], format, interval=(values[1], values[2]))
        if values
        else Number(None, format)
    )
