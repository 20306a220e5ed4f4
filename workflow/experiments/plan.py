"""From the experiments to their jobs, and to the records that each table or figure reads.

The plan follows from the config alone. Which of its jobs run is for Snakemake to work out.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from workflow.config.fields import Json
from workflow.config.schema import Config
from workflow.evaluation.measures import ACTIVATIONS, COHERENCE, DECODER, KEYWORDS, MEASURES, Step
from workflow.experiments.catalogue import Catalogue
from workflow.experiments.experiment import Experiment, Feed, Stage
from workflow.experiments.leaderboard import LEADERBOARD
from workflow.experiments.leaderboard_jobs import LeaderboardJobs
from workflow.experiments.runs import Run
from workflow.experiments.socrat_jobs import (
    WORD_BASELINES,
    black_box_jobs,
    sequence_models,
    training_data,
)
from workflow.experiments.stages import STAGES

# In the order in which a job calls their functions.
_STEPS = list(dict.fromkeys(measure.step for measure in MEASURES.values()))


@dataclass
class EvaluationJob:
    stage: Stage
    study: str | None
    runs: dict[str, Run] = field(default_factory=dict)
    steps: dict[str, set[Step]] = field(default_factory=lambda: defaultdict(set))

    @property
    def inputs(self) -> set[str]:
        return {name for steps in self.steps.values() for step in steps for name in step.inputs}

    @property
    def functions(self) -> set[str]:
        return {step.path for steps in self.steps.values() for step in steps}


class Plan:
    """Jobs are keyed by the names of their records.

    A job handles one run, or all its seeds, or with `group_jobs` all the runs of a classifier.
    """

    def __init__(self, config: Config) -> None:
        self.config, self.catalogue = config, Catalogue(config)
        self.sequence_models = sequence_models(self.catalogue)
        self.black_box_jobs = black_box_jobs(self.catalogue)
        self.leaderboard = LeaderboardJobs(self.catalogue)
        # For each stage, the runs of each experiment.
        self.runs = {
            name: {
                experiment.name: experiment.runs(self.catalogue) for experiment in stage.experiments
            }
            for name, stage in STAGES.items()
        }
        self.fit_of: dict[str, str] = {}
        self.fits: dict[str, list[Run]] = defaultdict(list)
        self.activations: dict[str, list[Run]] = defaultdict(list)
        self.evaluations: dict[str, EvaluationJob] = {}
        # For each job, its runs and the records of their keywords.
        self.coherence: dict[str, dict[str, str]] = defaultdict(dict)
        # Each stage's own records, and those of earlier stages that it builds on.
        self.records: dict[str, list[str]] = {}
        self.borrowed: dict[str, list[str]] = {}
        # The records of each output that does not need all of its stage's.
        self.reads: dict[str, list[str]] = {}
        for stage in STAGES.values():
            self._add_fits(stage)
            self._add_outputs(stage)

    def activations_of(self, run: Run) -> str:
        return f"activations-{run.classifier_name if self.config.group_jobs else run.layer_name}"

    def layer(self, run: Run) -> Json:
        """Return a run's layer, with as many rows as any of the runs there needs (None for all)."""
        there = [
            other
            for other in self.activations[self.activations_of(run)]
            if other.layer == run.layer
        ]
        layer: Json = {"name": run.layer_name, "layer": run.layer}
        for key, split in (("fit_rows", "train"), ("test_rows", "test")):
            limits = {other.row_limit(split) for other in there}
            layer[key] = None if None in limits else max(filter(None, limits))
        return layer

    def evaluation_settings(self, name: str) -> Json:
        job, evidence = self.evaluations[name], self.config.evidence
        kind = name.partition("-")[0]
        resampled = job.stage.with_intervals and kind != KEYWORDS.name
        with_effects = resampled and kind == DECODER.name
        return {
            "functions": {
                run: {
                    step.path: step.options(self.config) for step in sorted(steps, key=_STEPS.index)
                }
                for run, steps in job.steps.items()
            },
            "resamples": evidence.resamples if resampled else 0,
            "word_texts": evidence.word_texts if resampled and job.inputs - {"truth"} else None,
            "effect_rows": {
                run.name: self._effect_rows(job.stage, run)
                for run in job.runs.values()
                if with_effects
            },
        }

    def plan_record(self, stage: Stage) -> Json:
        """Return what the report needs to know of a stage, beside its jobs' records."""
        catalogue, experiments = self.catalogue, self.runs[stage.name]
        runs = {run.name: run for runs in experiments.values() for run in runs}
        names = {name: [run.name for run in runs] for name, runs in experiments.items()}
        marked = {"human": "yelp_hat", "questionnaire": self.config.topic_data}
        if catalogue.planted_rationales:
            marked["human"] = self.config.sentiment_data
        values = {
            "records": self.records[stage.name],
            "borrowed": self.borrowed[stage.name],
            "reads": {
                output: self.reads[output] for output in stage.outputs if output in self.reads
            },
            "datasets": {
                name: catalogue.datasets[name].model_dump(mode="json", exclude={"models"})
                for name in dict.fromkeys(run.dataset for run in runs.values())
            },
            "runs": {name: run.dump() for name, run in runs.items()},
            "experiments": names,
            "studies": {
                experiment.study: {
                    "dataset": marked[experiment.study],
                    "runs": names[experiment.name],
                }
                for experiment in stage.experiments
                if experiment.study and names[experiment.name]
            },
            "no_rationales": catalogue.missing_rationales,
            "missing_edits": catalogue.missing_edits,
            "missing": catalogue.missing_sequences,
        }
        if stage is LEADERBOARD:
            values |= self.leaderboard.plan()
        return {"settings": stage.settings(self.config), "plan": values}

    def records_read_by(self, stage: Stage, output: str) -> list[str]:
        return self.reads.get(output, self.records[stage.name])

    def _job_name(self, stage: Stage, run: Run) -> str:
        if not stage.with_intervals:
            group = run.classifier_name if stage.in_all else f"{run.classifier_name}-{stage.name}"
            return group if self.config.group_jobs else run.name
        return f"{run.classifier_name if self.config.group_jobs else run.seeds_name}-seeds"

    def _fit_name(self, stage: Stage, experiment: str, run: Run) -> str:
        """For a stack, an experiment's variants of a method share a job with all their seeds."""
        if run.budget.engine == "plain" or self.config.group_jobs:
            return self._job_name(stage, run)
        base = "causalconcept" if run.method in self.config.variants else run.base_method
        steps = f"-s{run.budget.steps}" if run.budget.steps else ""
        name = f"{run.layer_name}-{base or run.method}-n{run.n_concepts}{steps}-{experiment}"
        return name + "-seeds" * stage.with_intervals

    def _add_fits(self, stage: Stage) -> None:
        for experiment, runs in self.runs[stage.name].items():
            for run in (run for run in runs if run.name not in self.fit_of):
                self.fit_of[run.name] = f"fit-{self._fit_name(stage, experiment, run)}"
                self.fits[self.fit_of[run.name]].append(run)
                self.activations[self.activations_of(run)].append(run)

    def _add_outputs(self, stage: Stage) -> None:
        reads: dict[str, set[str]] = defaultdict(set)
        for experiment in stage.experiments:
            for feed in experiment.feeds:
                reads[feed.output].update(self._records_of(stage, experiment, feed))
        used = set[str]().union(*reads.values(), ["intervals"] * stage.with_intervals)
        # A stage holds none of an earlier one's records, so publishing it cannot change those.
        earlier = {name for records in self.records.values() for name in records}
        self.records[stage.name] = sorted(used - earlier)
        self.borrowed[stage.name] = sorted(used & earlier)
        if not stage.with_intervals:
            self.reads |= {output: sorted(names) for output, names in reads.items()}

    def _records_of(self, stage: Stage, experiment: Experiment, feed: Feed) -> Iterator[str]:
        steps = {step for measure in feed.measures if (step := MEASURES[measure].step)}
        runs = self.runs[stage.name][experiment.name]
        for run in (run for run in runs if feed.where(self.config, run)):
            yield f"data-{run.dataset}"
            if steps:
                yield from (f"train-{run.classifier_name}", self.activations_of(run))
            if steps - {ACTIVATIONS}:
                yield self.fit_of[run.name]
            for step in sorted(steps, key=_STEPS.index):
                if step is COHERENCE:
                    name = f"coherence-{experiment.name}{'-seeds' * stage.with_intervals}"
                    self.coherence[name][run.name] = self._ask(stage, None, KEYWORDS, run)
                    yield from (self.coherence[name][run.name], name)
                elif step.function:
                    yield self._ask(stage, experiment.study, step, run)
                    yield from (f"{kind}-{experiment.study or run.dataset}" for kind in step.inputs)
        yield from self._black_box_records(experiment, bool(runs))
        if stage is LEADERBOARD:
            yield from self.leaderboard.records_read_by(feed.output)

    def _ask(self, stage: Stage, study: str | None, step: Step, run: Run) -> str:
        """Have a step of `evaluate` done for a run, and return the job's name."""
        name = f"{step.name.format(study=study)}-{self._job_name(stage, run)}"
        job = self.evaluations.setdefault(name, EvaluationJob(stage, study))
        job.runs[run.name] = run
        job.steps[run.name].add(step)
        return name

    def _black_box_records(self, experiment: Experiment, has_runs: bool) -> Iterator[str]:
        word_jobs = {
            f"words-{method}": {"datasets": {}, "models": {"model": "masked_lm"}}
            for method in WORD_BASELINES
            if has_runs and "masked_lm" in self.sequence_models
        }
        for name, job in (self.black_box_jobs | word_jobs).items():
            if name.startswith(experiment.black_box_jobs):
                yield name
                models = job["models"].values()
                trained_on = filter(
                    None, (training_data(self.catalogue, model) for model in models)
                )
                yield from (f"model-{model}" for model in models)
                yield from (
                    f"sequences-{data}" for data in (*job["datasets"].values(), *trained_on)
                )

    def _effect_rows(self, stage: Stage, run: Run) -> int | None:
        """The limit on a run's test rows for ICE and erasing, where ψ is expensive."""
        for key, limit in self.config.evidence.effect_rows.items():
            if key == run.model or run in self.runs[stage.name].get(key, ()):
                return limit
        return None
