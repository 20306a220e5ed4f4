"""What a table or figure is built from: a stage's config, plan, records and measures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from causalconcept.errors import InputError
from workflow.config.schema import Config
from workflow.evaluation.measures import MEASURES, check_measures, titles
from workflow.jobs.records import Record
from workflow.report.measures import Measures, Row
from workflow.report.migrations import flat_values
from workflow.report.table import Cell, Number, Table

C = TypeVar("C", bound=Config)
# A run's settings, and all that its jobs found.
RunResult = dict[str, Any]
_HEADINGS = {
    "dataset": "Data set",
    "model": "Model",
    "layer": "Layer",
    "n_concepts": "Concepts",
    "method": "Method",
}


class Results(ABC, Generic[C]):
    """`records` are those that the wanted outputs read. `others` are the consulted stages'."""

    def __init__(
        self, config: C, plan: Record, records: dict[str, Record], others: Sequence["Results"]
    ) -> None:
        self.config, self.records, self.others = config, records, others
        self.plan, self.commit = plan["values"], plan.get("commit")

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Yield the stage's rows of measures."""

    @cached_property
    def measures(self) -> Measures:
        return Measures.of(self.rows())

    @cached_property
    def consulted(self) -> Measures:
        return sum((other.measures for other in self.others), Measures.of([]))

    def values(self, record: str, default: Any = None) -> Any:
        """Return a record's values, or `default` if that is given and the record was not read."""
        missing = default is not None and record not in self.records
        return default if missing else self.records[record]["values"]

    def by_run(self, step: str) -> dict[str, RunResult]:
        """Return a step's values for each run or layer, however they were grouped into jobs."""
        return {
            run: flat_values(values)
            for name, record in self.records.items()
            if name.partition("-")[0] == step
            for run, values in record["values"].items()
        }

    def table(
        self,
        title: str,
        caption: str,
        rows: Measures,
        keys: Sequence[str],
        measures: Sequence[str],
        cell: Callable[[Measures, str], Cell] | None = None,
    ) -> Table:
        """Return a table with a row for each group of `keys`, and a column for each measure.

        Args:
            title: The table's short name.
            caption: What it shows. The scale and the seeds are added.
            rows: A selection of `self.measures`.
            keys: The columns of `rows` that name a row, such as "dataset" and "method".
            measures: Names from `workflow.evaluation.measures.MEASURES`.
            cell: Makes a cell from a group and a measure, in place of `self.cell`.
        """
        self._check_query(title, rows, measures)
        cell = cell or self.cell
        cells: list[list[Cell]] = [
            [*(self.name(key, group.key(key)) for key in keys), *(cell(group, m) for m in measures)]
            for group in rows.groups(*keys)
        ]
        header = [*(_HEADINGS[key] for key in keys), *titles(measures)]
        return Table(title, self.caption(caption), header, cells, grouped=len(keys) - 1)

    def _check_query(self, title: str, rows: Measures, measures: Sequence[str]) -> None:
        check_measures(measures)
        if not rows:
            known = ", ".join(self.measures.frame["experiment"].unique())
            raise InputError(
                f"The query of '{title}' finds no rows; it has read {known or 'none'}."
            )
        read = self.plan["measures"].get(experiment := rows.key("experiment"), measures)
        for name in (name for name in measures if MEASURES[name].step and name not in read):
            raise InputError(f"'{title}' shows {name} of {experiment}; add that to its `reads`.")

    def cell(self, rows: Measures, measure: str) -> Number:
        """Return a measure's value in a group of rows, with its interval if it has one."""
        return number(rows, measure, MEASURES[measure].format or "")

    def name(self, key: str, value: Any) -> str:
        """Return a data set, model, method or number as it is written for a reader."""
        config = self.config
        labels = {"dataset": config.dataset_label, "model": config.model_label}
        return (labels | {"method": config.method_label}).get(key, str)(value)

    def caption(self, text: str) -> str:
        """Add the scale and the seeds to a caption."""
        generated = self.config.datasets[self.config.topic_data].source == "planted"
        note = "; generated data and tiny models, not comparable with the paper's" * generated
        return f"{text.rstrip()} Scale: {self.config.scale}, {self.seeds}{note}."

    @property
    def seeds(self) -> str:
        return f"seed {self.config.seed}"

    def published_files(self) -> dict[str, str]:
        """Return the name and text of any file that is published beside the stage's records."""
        return {}


def number(rows: Measures, measure: str, format: str) -> Number:
    """Return the first row of a measure as a cell."""
    found = rows.where(measure=measure)
    low, high = found.key("low"), found.key("high")
    return Number(found.key("value"), format, interval=None if low is None else (low, high))
