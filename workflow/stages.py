"""How a study describes itself: its stages, their tables and figures, and what each one reads.

Builders are named and not imported, so that the Snakefile loads neither pandas nor torch.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from workflow.concepts.catalogue import Catalogue
from workflow.concepts.plan import ConceptJobs, Experiment, StageRuns
from workflow.config.fields import Json
from workflow.config.schema import Config
from workflow.data.locations import Download, shared_downloads

# Yields the names of the records that an output needs.
Reads = Callable[[StageRuns], Iterable[str]]


@dataclass(frozen=True)
class Output:
    """A table or figure."""

    name: str
    builder: str  # a function from the stage's `Results` to a `Table` or `CaptionedFigure`
    reads: tuple[Reads, ...]  # with none, it reads all the records of its stage
    is_figure: bool
    folded: bool = False  # on the page, until it is clicked
    # Outputs of other stages. Their measures are added to this one's if they have been built.
    consults: tuple[str, ...] = ()
    copy: str | None = None  # a further place for its Markdown
    # Part of the name of a record that it reads. A run from before that job existed leaves it out.
    needs: str = ""

    @property
    def files(self) -> list[str]:
        if self.is_figure:
            return [f"figures/{self.name}.{suffix}" for suffix in ("png", "pdf")]
        tables = [f"tables/{self.name}.{suffix}" for suffix in ("md", "tex", "csv")]
        return [*tables, self.copy] if self.copy else tables


def table(builder: str, *reads: Reads, **options: Any) -> Output:
    """Declare a table. It is named after its `builder`, such as "paper.tables.table1"."""
    return Output(builder.rpartition(".")[2], f"workflow.{builder}", reads, False, **options)


def figure(builder: str, *reads: Reads, **options: Any) -> Output:
    """Declare a figure, as `table` does a table."""
    return Output(builder.rpartition(".")[2], f"workflow.{builder}", reads, True, **options)


def cost_table(name: str, folded: bool = True, needs: str = "") -> Output:
    return Output(name, "workflow.report.cost.cost", (), False, folded, needs=needs)


@dataclass(frozen=True)
class PageSection:
    """A heading of the page."""

    anchor: str
    heading: str
    outputs: tuple[Output, ...]
    introduction: str = ""
    opens_page: bool = False


@dataclass(frozen=True)
class Stage:
    """Outputs that are one target, and whose records are published together."""

    name: str
    config: type[Config]
    results: str  # the subclass of `Results` that turns its records into measures
    sections: tuple[PageSection, ...]
    keys: tuple[str, ...] = ()  # the top-level config keys that it reads beside the shared ones
    experiments: tuple[Experiment, ...] = ()
    targets: dict[str, list[str]] = field(default_factory=dict)  # further names for its outputs
    further_files: tuple[str, ...] = ()  # that its target builds
    describe: Callable[[Any], Json] = lambda catalogue: {}  # further values for its plan
    downloads: Callable[[Any], dict[str, Download]] = lambda config: {}
    # The record that pools its seeds and resamples for all its outputs, if it has intervals.
    intervals: str | None = None
    # The stage that ran its experiments up to release a56d187, and whose stored records have them.
    split_from: str | None = None
    in_all: bool = True

    @property
    def plan_record(self) -> str:
        return "plan" if self.name == "paper_tables" else f"plan_{self.name}"

    @property
    def outputs(self) -> dict[str, Output]:
        return {output.name: output for section in self.sections for output in section.outputs}

    def settings(self, config: Config) -> Json:
        """Return the config as the plan records it, without paths on this machine."""
        kept = Config.model_fields.keys() - {"data_dir", "answers", "evidence"} | {*self.keys}
        return config.dump(*type(config).model_fields.keys() - kept)


class Stages:
    """All stages, and their outputs by name."""

    def __init__(self, stages: Iterable[Stage], page_order: Iterable[Stage]) -> None:
        self.by_name = {stage.name: stage for stage in stages}
        self.page_order = tuple(page_order)
        self.stage_of = {name: stage for stage in self for name in stage.outputs}
        self.outputs = {name: stage.outputs[name] for name, stage in self.stage_of.items()}
        # Several stages may add to one target.
        self.targets: dict[str, list[str]] = defaultdict(list)
        for stage in self:
            for target, outputs in ((stage.name, stage.outputs), *stage.targets.items()):
                self.targets[target] += outputs
        self.outputs_of_all = [name for name, stage in self.stage_of.items() if stage.in_all]

    def __iter__(self) -> Iterator[Stage]:
        return iter(self.by_name.values())

    def downloads(self, config: Config) -> dict[str, Download]:
        own = {name: found for stage in self for name, found in stage.downloads(config).items()}
        return shared_downloads(config) | own


class Plan:
    """The records that each stage and output needs. It follows from the config alone."""

    def __init__(self, config: Config, stages: Stages) -> None:
        self.config, self.catalogue = config, Catalogue(config)
        self.concepts = ConceptJobs(self.catalogue)
        self.runs: dict[str, StageRuns] = {}
        # For each stage, its own records, and those of earlier stages that it builds on.
        self.records: dict[str, list[str]] = {}
        self.borrowed: dict[str, list[str]] = {}
        # The records of each output that does not need all of its stage's.
        self.reads: dict[str, list[str]] = {}
        for stage in stages:
            self._add(stage)

    def records_of(self, stage: Stage, output: str | None = None) -> list[str]:
        """Return the records behind one of a stage's outputs, or behind all of them."""
        return self.reads.get(output or "", self.records[stage.name] + self.borrowed[stage.name])

    def record(self, stage: Stage) -> Json:
        """Return the stage's plan: what the report needs to know beside its jobs' records."""
        values = {
            "records": self.records[stage.name],
            "borrowed": self.borrowed[stage.name],
            "reads": {name: self.reads[name] for name in stage.outputs if name in self.reads},
            **self.runs[stage.name].describe(),
            **stage.describe(self.catalogue),
        }
        return {"settings": stage.settings(self.config), "values": values}

    def _add(self, stage: Stage) -> None:
        runs = StageRuns(self.concepts, stage.name, stage.experiments, bool(stage.intervals))
        reads = {
            name: sorted({record for read in output.reads for record in read(runs)})
            for name, output in stage.outputs.items()
            if output.reads
        }
        used = set[str]().union(*reads.values(), filter(None, [stage.intervals]))
        earlier = {name for records in self.records.values() for name in records}
        self.runs[stage.name] = runs
        self.records[stage.name] = sorted(used - earlier)
        self.borrowed[stage.name] = sorted(used & earlier)
        if not stage.intervals:
            self.reads |= reads
