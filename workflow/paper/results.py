"""The records of the paper's stages, joined by run and turned into measures."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from workflow.evaluation.measures import MEASURES
from workflow.paper.budget_sweeps import mean_of
from workflow.paper.config import PaperConfig
from workflow.paper.out_of_distribution import with_distribution_note
from workflow.paper.paper_values import PaperValues
from workflow.report.intervals import with_binomial_bound
from workflow.report.measures import Measures, Row, with_interval
from workflow.report.results import Results, RunResult, number
from workflow.report.table import Number

FAILURES = ("failed", "decoder_failed")
# The columns that a method's seeds share.
GROUP = ("dataset", "model", "layer", "n_concepts", "method")
_SHARES_OF_ROWS = ("racc", "delta_acc", "erased_flips")


class PaperResults(Results[PaperConfig]):
    """Of one seed. Every measure goes through the decoder, so a run has failed if that has."""

    steps: tuple[str, ...] = ("fit", "keywords", "patches", "coherence", "completeness", "evaluate")
    needs_decoder = True

    @cached_property
    def paper(self) -> PaperValues:
        return PaperValues(self.config, self.records)

    @cached_property
    def _runs(self) -> dict[str, list[RunResult]]:
        shared, experiments = [self.by_run(step) for step in self.steps], {}
        for experiment, names in self.plan["experiments"].items():
            runs = experiments[experiment] = [dict(self.plan["runs"][name]) for name in names]
            for by_run in (*shared, self.by_run(f"match_{experiment}")):
                for run in runs:
                    run |= by_run.get(run["name"], {})
                    if self.needs_decoder and "decoder_failed" in run:
                        run["failed"] = run["decoder_failed"]
        return experiments

    def runs(self, experiment: str, **wanted: Any) -> list[RunResult]:
        """Return runs with all that was found of them, also what is no number, such as keywords."""
        return [run for run in self._runs[experiment] if wanted.items() <= run.items()]

    def rows(self) -> Iterator[Row]:
        for experiment, runs in self._runs.items():
            measures, study = (
                self.plan["measures"][experiment],
                self.plan["studies"].get(experiment),
            )
            marks = self.values(f"study-{experiment}", {}) if study else {}
            for run in runs if marks or not study else ():
                key = _key(experiment, run | {"dataset": (study or run)["dataset"]})
                accuracy = self.classifier(run).get("accuracy") if "accuracy" in measures else None
                for name, value in (("accuracy", accuracy), ("kappa", marks.get("kappa"))):
                    if value is not None:
                        no_method = dict.fromkeys(("method", "n_concepts"))
                        yield key | no_method | {"measure": name, "value": value}
                yield from _of_run(key, run, measures)

    def cell(self, rows: Measures, measure: str, table: int | None = None) -> Number:
        """Return one run's value or why it failed, beside that in a table of the paper."""
        found = super().cell(rows, measure)
        # A fit has taken its seconds even if its decoder then fails on the test rows.
        timed = measure == "seconds" and found.value is not None
        if (reasons := rows.notes("failed")) and not timed and measure != "accuracy":
            found = replace(found, value=f"failed: {reasons[0]}")
        if table:
            key = {name: rows.key(name) for name in ("dataset", "model", "method")}
            key |= {"method": ""} if measure == "accuracy" else {}
            found = replace(found, paper=self.paper.first(table, measure, **key))
        return with_distribution_note(found, measure, rows)

    @cached_property
    def _layers(self) -> dict[str, RunResult]:
        return self.by_run("activations")

    def classifier(self, run: RunResult) -> dict[str, Any]:
        """Return the accuracy and the numbers of rows at a run's layer, if they were read."""
        return self._layers.get("{dataset}-{model}-{layer}".format(**run), {})

    @property
    def topic_bert(self) -> str:
        return f"{self.config.model_label('bert')} on {self.topic_label}"

    @property
    def layer_classifier(self) -> str:
        model = self.config.layer_model
        stand_in = "" if model == "bert" else ", which stands in for the paper's BERT"
        return f"{self.config.model_label(model)} on {self.topic_label}{stand_in}"

    def measured(self, experiment: str, names: Iterable[str]) -> list[str]:
        """Leave out the resampled measures if the run, of an earlier release, lacks them."""
        has_them = "ace_resampled" in self.plan["measures"][experiment]
        return [name for name in names if has_them or "resampled" not in name]

    @property
    def topic_label(self) -> str:
        return self.config.dataset_label(self.config.topic_data)


class BudgetResults(PaperResults):
    """A method is named like `random_w7.2`: the config's name, and the value that was varied."""

    def cell(self, rows: Measures, measure: str, table: int | None = None) -> Number:
        """Return the mean and the range of the seeds."""
        span = (min(values), max(values)) if len(values := rows.values(measure)) > 1 else None
        return Number(mean_of(rows, measure), MEASURES[measure].format or "", interval=span)

    @property
    def seeds(self) -> str:
        return f"seeds from {self.config.seed}"


class EvidenceResults(PaperResults):
    """Each seed's values, and their means. A run whose decoder failed still has its directions."""

    steps = ("keywords", "coherence", "evaluate")
    needs_decoder = False

    @property
    def pooled(self) -> dict[str, Any]:
        """The values of the stage's job `intervals`."""
        return next(self.values(name) for name in self.records if name.startswith("intervals"))

    def rows(self) -> Iterator[Row]:
        limits = {
            run: rows
            for record in self.records.values()
            for run, rows in record["settings"].get("effect_rows", {}).items()
        }
        for name, runs in self._runs.items():
            experiment = frame_name(name)
            for run in runs:
                key = _key(experiment, run)
                yield from _of_run(key, run, self.plan["measures"][name])
                if rows := limits.get(run["name"]):
                    yield key | {"measure": "effect_rows", "value": rows, "exported": False}
            for group in self.pooled["groups"].get(name, ()):
                key = {column: group[column] for column in GROUP} | {"experiment": experiment}
                for measure, estimate in group["measures"].items():
                    yield key | {"measure": measure, "exported": False} | with_interval(estimate)

    def cell(self, rows: Measures, measure: str, table: int | None = None) -> Number:
        """Return a group's mean and interval, with a footnote where they would mislead."""
        shown, (least, most) = MEASURES[measure].format or "", MEASURES[measure].bounds
        # A mean of counts is no whole number.
        mean = number(rows.where(seed=None), measure, shown.replace("d", ".1f"))
        if mean.interval:
            low, high = mean.interval
            mean = replace(mean, interval=(max(low, least), min(high, most)))
        if measure in _SHARES_OF_ROWS:
            mean = with_binomial_bound(mean, rows.value("effect_rows"))
        return with_distribution_note(mean, measure, rows)

    @property
    def seeds(self) -> str:
        return f"seeds from {self.config.seed}"


def frame_name(experiment: str) -> str:
    """Table 4 may use more texts than its repeats over seeds, so those have their own name."""
    return "human_seeds" if experiment == "human" else experiment


def by_effect(run: RunResult) -> list[tuple[str, float]]:
    """Return a run's concepts with their ICE, strongest first; none if it failed."""
    return [] if "failed" in run else sorted(run["ice"].items(), key=lambda item: -item[1])


def _key(experiment: str, run: RunResult) -> Row:
    return {column: run[column] for column in (*GROUP, "seed")} | {"experiment": experiment}


def _of_run(key: Row, run: RunResult, measures: list[str]) -> Iterator[Row]:
    """Of a run that failed, measures.csv has only that it did."""
    for name in filter(run.__contains__, FAILURES):
        yield key | {"measure": name, "value": 1, "note": run[name], "exported": name == "failed"}
    for name in filter(run.__contains__, measures):
        yield key | {"measure": name, "value": run[name], "exported": "failed" not in run}
    if run.get("dropped"):
        yield key | {"measure": "dropped", "value": len(run["dropped"]), "exported": False}
