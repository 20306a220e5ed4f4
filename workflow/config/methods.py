"""The config of concept methods, and of what a fit may spend."""

from typing import Literal

from pydantic import ConfigDict, Field

from workflow.config.fields import (
    Count,
    Positive,
    Probability,
    Section,
    TwoOrMore,
    Untyped,
    Weight,
    Whole,
)

Engine = Literal["plain", "stacked"]


class Options(Section):
    """A method's options are the fields of its class. These are the ranges of the built-in ones."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Untyped] = Field(init=False)

    # Only those that are set reach a method, so these defaults are never used.
    masking: Literal["random", "max", "all"] = "random"
    mask_probability: Probability = 0
    threshold: Probability = 0
    prediction: Weight = 0
    nearness: Weight = 0
    separation: Weight = 0
    autoencoding: Weight = 0
    causality: Weight = 0
    beta: Weight = 0
    hidden_units: Count = 1
    restarts: Count = 1
    rounds: Count = 1
    expansion: Count = 1
    max_positions: Count = 1
    active: Count = 1
    leaves: Count = 1
    relied: Probability = 0
    relative_autoencoding: bool = False
    relative_distances: bool = False
    match_variance: bool = False
    only_class_1: bool = False
    softmax_twice_in_loss: bool = False
    softmax_twice_in_ace: bool = False


class Method(Section):
    label: str
    class_path: str = Field(alias="class")
    options: Options = Options()
    shapley: bool = False


class Variant(Section):
    """CausalConcept with some options changed."""

    label: str
    options: Options


class FitBudget(Section):
    """The steps and rows of a fit. A limit of None means all rows."""

    epochs: Positive = 100
    steps: Count | None = None
    warmup_steps: Whole = 0
    batch_size: TwoOrMore = 128
    learning_rate: Positive = 3e-4
    fit_rows: Count | None = None
    judge_rows: Count | None = None
    test_rows: Count | None = None
    engine: Engine = "plain"

    def total_steps(self, rows: int) -> int:
        return self.steps or max(1, round(self.epochs * rows / self.batch_size))
