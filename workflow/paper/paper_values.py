"""The values that the paper reports, and which data sets and models they are about."""

import csv
from collections.abc import Mapping
from functools import cache
from typing import Any

from workflow import ROOT
from workflow.config.schema import Config
from workflow.jobs.records import Record

PAPER_RESULTS = ROOT / "config" / "paper_results.csv"
# By hub id: the paper's name for it, and the start of the smallest hash of its test texts.
_DATASETS = {
    "stanfordnlp/imdb": ("imdb", "00002bc3459ee150"),
    "fancyzhx/ag_news": ("ag_news", "0008199cdcccf055"),
}
# Each model's class, and the checkpoints that it may start from.
_MODELS: dict[str, tuple[str, set[str | None]]] = {
    "transformer": ("TransformerClassifier", {None}),
    "bert": ("BertClassifier", {"google-bert/bert-base-uncased", "bert-base-uncased"}),
    "t5": ("T5Classifier", {"google-t5/t5-base", "google-t5/t5-small", "t5-base", "t5-small"}),
    "cnn": ("CnnClassifier", {None}),
}
_BERT_DEPTH = 12


class PaperValues:
    """Looks up values by a run's names, and finds none for other data or another model.

    `records` may hold the data sets' own, which tell a local copy from other data in its place.
    """

    def __init__(self, config: Config, records: Mapping[str, Record]) -> None:
        self.config, self.records = config, records

    def all(self, table: int | str, measure: str, **wanted: Any) -> list[float]:
        if "dataset" in wanted:
            if "model" in wanted and not self._is_papers_model(wanted["dataset"], wanted["model"]):
                return []
            wanted["dataset"] = self._papers_name(wanted["dataset"])
        key = {name: str(value) for name, value in wanted.items()}
        key |= {"table": str(table), "measure": measure}
        return [float(row["value"]) for row in _rows() if key.items() <= row.items()]

    def first(self, table: int | str, measure: str, **wanted: Any) -> float | None:
        return next(iter(self.all(table, measure, **wanted)), None)

    def _papers_name(self, name: str) -> str | None:
        if not (dataset := self.config.datasets.get(name)):
            return name
        if dataset.source != "hub" or dataset.hub_id not in _DATASETS:
            return None
        papers_name, test_hash = _DATASETS[dataset.hub_id]
        local = self.records.get(f"data-{name}", {}).get("values", {}).get("smallest_test_hash")
        return papers_name if local in (None, test_hash) else None

    def _is_papers_model(self, dataset: str, name: str) -> bool:
        model, entry = self.config.models[name], self.config.datasets.get(dataset)
        if entry and name in entry.models:
            changes = entry.models[name]
            changed = {key: getattr(changes, key) for key in changes.model_fields_set}
            model = model.model_copy(update=changed)
        kind, checkpoints = _MODELS.get(name, ("", set()))
        if name == "bert" and model.layer not in (_BERT_DEPTH, "last"):
            return False
        return model.class_path.endswith(f".{kind}") and model.checkpoint in checkpoints


@cache
def _rows() -> list[dict[str, str]]:
    with PAPER_RESULTS.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
