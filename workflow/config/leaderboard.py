"""The config of the stage `leaderboard`. docs/benchmark.md describes its keys."""

from typing import Annotated, Literal

from pydantic import Field

from workflow.config.classifiers import Classifier
from workflow.config.fields import Count, Name, Probability, Section, Sweep, TwoOrMore, Whole
from workflow.config.methods import Budget, Method, Options

# How many settings a method may try beside its own.
ALTERNATIVES = 2
Flaw = Literal["word", "tag", "phrase", "mark", "pair", "family"]


class Tasks(Section):
    p_cor: Sweep[Probability]
    shortcuts: Sweep[Flaw]


class Rows(Section):
    fit: TwoOrMore
    match: Count
    test: Count


class Canvas(Section):
    size: Count
    margin: Whole


class Contender(Section):
    """How a method runs here, where that differs from the other stages."""

    options: Options = Options()
    layer: Whole | None = None  # of the encoder; by default a third of the way up
    search: Annotated[tuple[Options, ...], Field(max_length=ALTERNATIVES)] = ()


class Entry(Section):
    """A method from outside the project, as `causalconcept evaluate` describes it."""

    key: Name  # in the names of its records
    folder: str  # where `module` is imported from
    module: str
    name: str
    files: list[str]


class Leaderboard(Section):
    seeds: TwoOrMore
    audit_seeds: Count
    default_method: str
    methods: dict[Name, Method]
    without: tuple[Name, ...]
    contenders: dict[Name, Contender]
    test: Tasks
    development: Tasks
    rows: Rows
    train_rows: dict[Literal["shapes", "planted", "shortcut", "edits"], Count]
    canvas: Canvas
    cnn: Classifier
    encoder: Classifier
    layers: Sweep[Whole]
    text_budget: Budget
    image_budget: Budget
