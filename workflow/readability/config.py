"""The readability study's config. docs/benchmark.md describes its keys."""

from typing import Literal

from workflow.config.classifiers import Classifier
from workflow.config.fields import Count, Name, Section, Sweep
from workflow.config.schema import Config
from workflow.tasks.flaws import FlawKind


class Case(Section):
    label: str
    corpus: Literal["topic", "cebab", "toxicity"]
    model: Classifier
    fine_tuned: bool = False  # already, so that it is not trained here


class Rows(Section):
    train: Count
    fit: Count  # for one explainer; a case has twice as many, to compare halves
    test: Count


class Flawed(Section):
    seeds: Count
    flaws: Sweep[FlawKind]
    corpora: Sweep[Literal["topic", "cebab"]]
    model: Classifier


class Readability(Section):
    development: bool
    rows: Rows
    cases: dict[Name, Case | None]
    flawed: Flawed


class ReadabilityConfig(Config):
    readability: Readability
