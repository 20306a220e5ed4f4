"""The leaderboard's config. docs/benchmark.md describes its keys."""

from typing import Annotated, Literal

from pydantic import Field

from causalconcept.errors import InputError
from workflow.config.classifiers import Classifier
from workflow.config.fields import Count, Name, Probability, Section, Sweep, TwoOrMore, Whole
from workflow.config.messages import unknown
from workflow.config.methods import FitBudget, Method, Options
from workflow.config.schema import Config, check_options
from workflow.tasks.contexts import ContextKind
from workflow.tasks.flaws import FlawKind

# How many settings a method may try beside its own.
ALTERNATIVES = 2


class Tasks(Section):
    p_cor: Sweep[Probability]
    shortcuts: Sweep[FlawKind]
    contexts: tuple[ContextKind, ...] = ()


class Rows(Section):
    fit: TwoOrMore
    match: Count
    test: Count


class Canvas(Section):
    size: Count
    margin: Whole


class SearchSpace(Section):
    """A method's default options and layer here, and the alternatives that its search tries."""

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
    references: tuple[Literal["lookup", "das"], ...] = ()
    contenders: dict[Name, SearchSpace]
    test: Tasks
    development: Tasks
    edits: Literal["cebab", "generated"] | None = "cebab"
    rows: Rows
    train_rows: dict[Literal["shapes", "planted", "shortcut", "context", "edits"], Count]
    canvas: Canvas
    cnn: Classifier
    encoder: Classifier
    layers: Sweep[Whole]
    text_budget: FitBudget
    image_budget: FitBudget


class LeaderboardConfig(Config):
    leaderboard: Leaderboard
    entry: Entry | None = None

    @property
    def leaderboard_methods(self) -> dict[str, Method]:
        return self.leaderboard.methods | self.methods | self.evidence.methods

    def check(self) -> None:
        super().check()
        board, methods = self.leaderboard, self.leaderboard_methods
        for name in {board.default_method, *board.without} - methods.keys():
            raise InputError(unknown("method for the leaderboard called", name, methods))
        for name in {"oracle", *board.references} & methods.keys():
            raise InputError(f"The leaderboard has its own method called '{name}'; rename yours.")
        if board.default_method in board.without:
            raise InputError("The leaderboard needs its default method; correct its `without`.")
        if (depth := board.encoder.layer) == "last" or depth < 2:
            raise InputError("Give leaderboard.encoder.layer as its number of layers, 2 or more.")
        if max(*board.layers, *(own.layer or 0 for own in board.contenders.values())) >= depth:
            raise InputError(f"Give the leaderboard's layers from 0 to {depth - 1}.")
        if not (board.text_budget.steps and board.image_budget.steps):
            raise InputError("The leaderboard's budgets count steps; give those and not epochs.")
        chosen = [(name, method.options) for name, method in board.methods.items()]
        for name, own in board.contenders.items():
            chosen += [(name, options) for options in (own.options, *own.search)]
        check_options(chosen, methods)
