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


class Options(Section):
    """A method's options are the fields of its class. These are the ranges of the built-in ones."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Untyped] = Field(init=False)

    masking: Literal["random", "max", "all"] | None = None
    mask_probability: Probability | None = None
    threshold: Probability | None = None
    prediction: Weight | None = None
    nearness: Weight | None = None
    separation: Weight | None = None
    autoencoding: Weight | None = None
    causality: Weight | None = None
    beta: Weight | None = None
    hidden_units: Count | None = None
    restarts: Count | None = None
    rounds: Count | None = None
    expansion: Count | None = None
    max_positions: Count | None = None
    active: Count | None = None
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


class Budget(Section):
    """A limit of None means all rows."""

    epochs: Positive = 100
    steps: Count | None = None
    warmup_steps: Whole = 0
    batch_size: TwoOrMore = 128
    learning_rate: Positive = 3e-4
    fit_rows: Count | None = None
    judge_rows: Count | None = None
    test_rows: Count | None = None
