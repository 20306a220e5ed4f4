"""The one description of an experiment: its runs, and what each table or figure reads of them."""

from collections.abc import Callable
from dataclasses import dataclass

from workflow.config.fields import Json
from workflow.config.schema import Config
from workflow.evaluation.measures import MEASURES
from workflow.experiments.catalogue import Catalogue
from workflow.experiments.runs import Run


@dataclass(frozen=True)
class Feed:
    """A table or figure reads these measures, of the runs that pass `where`."""

    output: str
    measures: tuple[str, ...] = ()
    where: Callable[[Config, Run], bool] = lambda config, run: True


@dataclass(frozen=True)
class Experiment:
    name: str
    runs: Callable[[Catalogue], list[Run]]
    feeds: tuple[Feed, ...]
    study: str | None = None  # whose marked words its runs are matched against
    black_box_jobs: tuple[str, ...] = ()  # how the names of its jobs without runs begin

    @property
    def measures(self) -> list[str]:
        """Those of its measures that are one number, and so go into measures.csv."""
        read = {measure for feed in self.feeds for measure in feed.measures}
        return [name for name, measure in MEASURES.items() if name in read and measure.format]


@dataclass(frozen=True)
class Stage:
    """Experiments that are a target together, and are published together."""

    name: str
    experiments: tuple[Experiment, ...]
    plan_record: str  # lists its runs and its other records
    # These outputs read all of its records. The last is the table of its cost.
    summaries: tuple[str, ...]
    unused_keys: tuple[str, ...]
    # Whether it has seeds and resamples, which the record `intervals` pools for all its outputs.
    with_intervals: bool = False
    in_all: bool = True  # whether the target `all` builds it

    @property
    def outputs(self) -> list[str]:
        fed = [feed.output for experiment in self.experiments for feed in experiment.feeds]
        return list(dict.fromkeys([*fed, *self.summaries]))

    def settings(self, config: Config) -> Json:
        """Return the config as it is recorded. Paths on this machine are no part of a result."""
        return config.dump("data_dir", "answers", "entry", *self.unused_keys)
