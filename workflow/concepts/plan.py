"""Group the runs of the experiments into jobs.

A job has one method's seeds and variants at one layer of one classifier, for one experiment, so
that they can be stacked. With `group_jobs`, it has all that a stage fits at that layer.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from workflow.concepts.catalogue import Catalogue
from workflow.concepts.runs import Run
from workflow.config.fields import Json
from workflow.evaluation.measures import (
    ACTIVATIONS,
    COHERENCE,
    DECODER,
    KEYWORDS,
    MEASURES,
    STEPS,
    Step,
    check_measures,
)

# The wildcards in the name of a job that fits or evaluates.
RUNS = "{experiment}-{dataset}-{model}-{layer}-{method}-seed{seeds}"
RunFilter = Callable[[Any, Run], bool]


@dataclass(frozen=True)
class Experiment:
    name: str
    runs: Callable[[Catalogue[Any]], list[Run]]
    rationales: str | None = None  # whose marked words its runs are matched against

    def reads(
        self, *measures: str | Step, where: RunFilter = lambda config, run: True
    ) -> Callable[["StageRuns"], Iterator[str]]:
        """Declare that an output needs these measures, of the runs that pass `where`."""
        check_measures(name for name in measures if isinstance(name, str))
        return lambda stage: stage.request(self, measures, where)


@dataclass
class EvaluationJob:
    runs: dict[str, Run] = field(default_factory=dict)
    steps: dict[str, set[Step]] = field(default_factory=lambda: defaultdict(set))
    rationales: str | None = None
    resampled: bool = False
    effect_rows: dict[str, int | None] = field(default_factory=dict)


class ConceptJobs:
    """The jobs of all stages, by the names of their records. Each run is fitted once."""

    def __init__(self, catalogue: Catalogue[Any]) -> None:
        self.catalogue = catalogue
        self.fits: dict[str, list[Run]] = {}
        self.fit_of: dict[str, str] = {}
        self.at_layer: dict[str, list[Run]] = defaultdict(list)
        self.evaluations: dict[str, EvaluationJob] = {}
        # For each job, its runs and the records of their keywords.
        self.coherence: dict[str, dict[str, str]] = defaultdict(dict)

    def activation_settings(self, dataset: str, model: str, layer: str) -> Json:
        """A layer's activations have as many rows as any run there needs (None for all)."""
        runs = self.at_layer[f"{dataset}-{model}-{layer}"]
        stored: Json = {"name": runs[0].layer_name, "layer": runs[0].layer}
        for key, split in (("fit_rows", "train"), ("test_rows", "test")):
            limits = {run.row_limit(split) for run in runs}
            stored[key] = None if None in limits else max(filter(None, limits))
        return {"layer": stored, **self.catalogue.classifier_settings(dataset, model)}

    def fit(self, **wildcards: str) -> list[Run]:
        return self.fits[f"fit-{RUNS}".format(**wildcards)]

    def evaluation(self, **wildcards: str) -> EvaluationJob:
        return self.evaluations[f"{{step}}-{RUNS}".format(**wildcards)]

    def fit_settings(self, **wildcards: str) -> Json:
        return self._run_settings(self.fit(**wildcards))

    def evaluation_settings(self, **wildcards: str) -> Json:
        job, config = self.evaluation(**wildcards), self.catalogue.config
        return self._run_settings(list(job.runs.values())) | {
            "functions": {
                run: {step.function: step.options(config) for step in _in_order(steps)}
                for run, steps in job.steps.items()
            },
            "resamples": config.evidence.resamples if job.resampled else 0,
            "word_texts": config.evidence.word_texts if job.resampled and job.rationales else None,
            "effect_rows": job.effect_rows,
        }

    def _run_settings(self, runs: list[Run]) -> Json:
        classifier = self.catalogue.classifier_settings(runs[0].dataset, runs[0].model)
        return {"runs": [run.dump() for run in runs], **classifier}


class StageRuns:
    """One stage's runs. It adds to `jobs` their fits, and the evaluations that are requested."""

    def __init__(
        self, jobs: ConceptJobs, stage: str, experiments: Sequence[Experiment], resampled: bool
    ) -> None:
        self.catalogue, self.config = jobs.catalogue, jobs.catalogue.config
        self._jobs, self._experiments, self._resampled = jobs, experiments, resampled
        self.runs = {experiment.name: experiment.runs(self.catalogue) for experiment in experiments}
        self._measures: dict[str, set[str | Step]] = defaultdict(set)
        self._job_of: dict[str, str] = {}
        for wildcards, runs in self._groups(stage):
            self._job_of |= {run.name: _name(wildcards, runs) for run in runs}
            if new := [run for run in runs if run.name not in jobs.fit_of]:
                jobs.fits[name := f"fit-{_name(wildcards, new)}"] = new
                jobs.fit_of |= {run.name: name for run in new}
                jobs.at_layer[new[0].layer_name] += new

    def request(
        self, experiment: Experiment, measures: Sequence[str | Step], where: RunFilter
    ) -> Iterator[str]:
        """Plan the jobs that take these measures, and yield their records and those before them."""
        self._measures[experiment.name].update(measures)
        steps = {each if isinstance(each, Step) else MEASURES[each].step for each in measures}
        runs = self.runs[experiment.name]
        for run in (run for run in runs if where(self.config, run)):
            yield f"data-{run.dataset}"
            if steps:
                yield from (f"train-{run.classifier_name}", f"activations-{run.layer_name}")
            if steps - {ACTIVATIONS}:
                yield self._jobs.fit_of[run.name]
            for step in _in_order(filter(None, steps)):
                if step is COHERENCE:
                    name = f"coherence-{experiment.name}-seed{_seeds(runs)}"
                    self._jobs.coherence[name][run.name] = self._evaluate(KEYWORDS, run, None)
                    yield from (self._jobs.coherence[name][run.name], name)
                elif step.needs_rationales:
                    yield self._evaluate(step, run, experiment.rationales)
                    yield f"study-{experiment.rationales}"
                elif step.function:
                    yield self._evaluate(step, run, None)

    def describe(self) -> Json:
        """Return the runs and measures of each experiment, for the stage's plan."""
        catalogue, config = self.catalogue, self.config
        runs = {run.name: run for runs in self.runs.values() for run in runs}
        names = {name: [run.name for run in runs] for name, runs in self.runs.items()}
        human = config.sentiment_data if catalogue.planted_rationales else "yelp_hat"
        marked = {"human": human, "questionnaire": config.topic_data}
        return {
            "datasets": {
                name: catalogue.datasets[name].model_dump(mode="json", exclude={"models"})
                for name in dict.fromkeys(run.dataset for run in runs.values())
            },
            "runs": {name: run.dump() for name, run in runs.items()},
            "experiments": names,
            "measures": {
                experiment: [
                    name
                    for name, measure in MEASURES.items()
                    if name in self._measures[experiment] and measure.format
                ]
                for experiment in names
            },
            "studies": {
                each.rationales: {"dataset": marked[each.rationales], "runs": names[each.name]}
                for each in self._experiments
                if each.rationales and names[each.name]
            },
            "no_rationales": catalogue.missing_rationales,
        }

    def _groups(self, stage: str) -> Iterator[tuple[Json, list[Run]]]:
        """A run and its other seeds go with the first experiment that has any of them."""
        groups: dict[tuple[Any, ...], dict[str, Run]] = defaultdict(dict)
        first: dict[str, str] = {}
        for experiment, runs in self.runs.items():
            for run in runs:
                base = "causalconcept" if run.method in self.config.variants else run.base_method
                owner, method = first.setdefault(run.seeds_name, experiment), base or run.method
                if self.config.group_jobs:
                    owner, method = stage, "all"
                groups[owner, run.dataset, run.model, run.layer, method][run.name] = run
        columns = ("experiment", "dataset", "model", "layer", "method")
        for key, by_name in groups.items():
            yield dict(zip(columns, key, strict=True)), list(by_name.values())

    def _evaluate(self, step: Step, run: Run, rationales: str | None) -> str:
        name = f"{step.name.format(rationales=rationales)}-{self._job_of[run.name]}"
        job = self._jobs.evaluations.setdefault(name, EvaluationJob())
        job.runs[run.name], job.rationales = run, rationales
        job.steps[run.name].add(step)
        job.resampled = self._resampled and step is not KEYWORDS
        if self._resampled and step.name == DECODER.name:
            job.effect_rows[run.name] = self._effect_rows(run)
        return name

    def _effect_rows(self, run: Run) -> int | None:
        """The limit on a run's test rows for ICE and erasure, where ψ is expensive."""
        for key, limit in self.config.evidence.effect_rows.items():
            if key == run.model or run in self.runs.get(key, ()):
                return limit
        return None


def _name(wildcards: Json, runs: list[Run]) -> str:
    return RUNS.format(**wildcards, seeds=_seeds(runs))


def _seeds(runs: list[Run]) -> str:
    first, last = (end(run.seed for run in runs) for end in (min, max))
    return f"{first}" if first == last else f"{first}to{last}"


def _in_order(steps: Iterable[Step]) -> list[Step]:
    return sorted(steps, key=lambda step: STEPS.index(step) if step in STEPS else len(STEPS))
