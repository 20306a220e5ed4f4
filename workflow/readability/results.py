"""The readability study's records as measures."""

from collections.abc import Iterator

from workflow.readability.config import ReadabilityConfig
from workflow.readability.stage import METHODS
from workflow.report.measures import Row
from workflow.report.results import Results


class ReadabilityResults(Results[ReadabilityConfig]):
    def rows(self) -> Iterator[Row]:
        for name in self.plan["tasks"]:
            for method in METHODS:
                key = {"experiment": "readability", "dataset": name, "method": method}
                for seed, values in self.values(f"readability-{name}-{method}").items():
                    own = key | {"seed": int(seed)}
                    yield from (own | {"measure": each, "value": values[each]} for each in values)

    @property
    def seeds(self) -> str:
        return f"seeds from {self.config.seed}"
