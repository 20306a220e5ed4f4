"""SOCRAT's records as measures."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from workflow.report.measures import Measures, Row, with_interval
from workflow.report.results import Results
from workflow.socrat.config import Socrat, SocratConfig
from workflow.socrat.plan import EXAMPLES, PERTURBERS, TRANSLATORS, WORD_BASELINES

PERTURBER_LABELS = {
    "masked_lm": "masked words",
    "edits": "random edits",
    "dictionary": "dictionary words and edits",
    "vae": "VAE",
}
BASELINES = {"attention": "Attention", "diagonal": "Diagonal", "leave_one_out": "Leave one out"}


class SocratResults(Results[SocratConfig]):
    """The method `socrat` has a model's default perturber, and `socrat_vae` and so on another."""

    @property
    def socrat(self) -> Socrat:
        return self.config.socrat

    def model(self, name: str) -> str:
        return self.socrat.models[name].label

    def data(self, name: str) -> str:
        return self.socrat.data[name].label

    def perturber(self, rows: Measures) -> str:
        name = rows.key("method").removeprefix("socrat").lstrip("_")
        return PERTURBER_LABELS[name or _default_perturber(rows.key("model"))]

    def method(self, rows: Measures) -> str:
        return BASELINES.get(rows.key("method")) or f"SOCRAT, {self.perturber(rows)}"

    def found(self, kind: str, model: str) -> dict[str, Any]:
        """Return the values of one experiment's jobs on one model, or none if it was not run."""
        return {
            key: value
            for name, record in self.records.items()
            if name.split("-")[:2] == [kind, model]
            for key, value in record["values"].items()
        }

    @property
    def spelling(self) -> Measures:
        return self.measures.where(experiment=[f"g2p_{count}" for count in self.socrat.counts])

    def review_precisions(self) -> dict[str, list[float] | str]:
        """For each method, its average precision on each review, or why it failed."""
        if not self.found("words", "lime"):
            return {}
        found, precisions = self.by_run("short"), {}
        for name in self.plan["experiments"]["short_reviews"]:
            failure = found[name].get("decoder_failed") or found[name].get("failed")
            method = self.plan["runs"][name]["method"]
            precisions[method] = found[name].get("precisions") or f"failed: {failure}"
        return precisions | {m: self.found("words", m)["precisions"] for m in WORD_BASELINES}

    def about(self, text: str, *datasets: str) -> str:
        """Return a caption that also says which of `datasets`, or else of all, was missing."""
        gaps = [
            f" What needs {self.data(name)} was not built, because {reason}."
            for name, reason in self.plan["missing"].items()
            if name in datasets or not datasets
        ]
        return self.caption(text + "".join(gaps))

    def rows(self) -> Iterator[Row]:
        for key, values in (*self._alignments(), *self._bias(), *self._reviews()):
            for measure, value in values.items():
                if value is not None:
                    yield (
                        key | {"seed": self.config.seed, "measure": measure} | with_interval(value)
                    )

    def _alignments(self) -> Iterator[tuple[Row, Row]]:
        for model in ("speller", *TRANSLATORS):
            spelling, found = model == "speller", self.found("align", model)
            key = {"dataset": self._dataset("nettalk" if spelling else "hansards"), "model": model}
            for name in filter(found.__contains__, (*PERTURBER_LABELS, *BASELINES)):
                # A baseline has no perturbations, and stands beside the most that SOCRAT had.
                most = {max(self.socrat.counts): found[name]}
                for count, values in (most if name in BASELINES else found[name]).items():
                    experiment = f"g2p_{count}" if spelling else "translation"
                    own = {"experiment": experiment, "method": _method(name, model)}
                    yield key | own, values | {"scored_share": found["scored_share"]}

    def _bias(self) -> Iterator[tuple[Row, Row]]:
        for model in EXAMPLES["bias"]:
            key = {"experiment": "bias", "dataset": self._dataset("tatoeba"), "model": model}
            found = self.found("bias", model)
            yield key, {name: found[name] for name in found if name not in PERTURBERS}
            for name in filter(found.__contains__, PERTURBERS):
                yield key | {"method": _method(name, model)}, found[name]

    def _reviews(self) -> Iterator[tuple[Row, Row]]:
        runs = {run["method"]: run for run in self.plan["runs"].values()}
        planted = self.config.datasets[sentiment := self.config.sentiment_data].source == "planted"
        for method, precisions in self.review_precisions().items():
            key = {"experiment": "short_reviews", "model": "bert", "method": method}
            key |= {name: runs.get(method, {}).get(name) for name in ("layer", "n_concepts")}
            key["dataset"] = sentiment if planted else "yelp_hat"
            if isinstance(precisions, str):
                yield key, {"failed": 1}
            else:
                yield key, {"average_precision": np.mean(precisions)}

    def _dataset(self, name: str) -> str:
        return f"generated_{name}" if self.socrat.data[name].generated else name


def _default_perturber(model: str) -> str:
    return "edits" if model == "speller" else "masked_lm"


def _method(name: str, model: str) -> str:
    if name in BASELINES:
        return name
    return "socrat" if name == _default_perturber(model) else f"socrat_{name}"
