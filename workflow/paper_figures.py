"""The figures that the paper reports."""

import csv
from functools import cache
from typing import Any

from workflow.settings import Settings
from workflow.sources import PAPER_RESULTS


def paper_figures(settings: Settings, table: int | str, measure: str, **wanted: Any) -> list[float]:
    """Planted text is set beside the real data set that it stands in for."""
    if "dataset" in wanted:
        stands_in = {settings["sentiment_data"]: "imdb", settings["topic_data"]: "ag_news"}
        wanted["dataset"] = stands_in.get(wanted["dataset"], wanted["dataset"])
    key = {name: str(value) for name, value in wanted.items()}
    key |= {"table": str(table), "measure": measure}
    return [float(row["value"]) for row in _rows() if key.items() <= row.items()]


@cache
def _rows() -> list[dict[str, str]]:
    with PAPER_RESULTS.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
