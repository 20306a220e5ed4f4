"""The whole config. docs/benchmark.md describes its keys."""

from typing import Annotated, Literal

from pydantic import Field

from workflow.config.budgets import Budgets
from workflow.config.classifiers import Classifier
from workflow.config.datasets import Shapes, Texts
from workflow.config.evidence import Evidence
from workflow.config.fields import Count, Name, Probability, Section, Some, Sweep, TwoOrMore
from workflow.config.leaderboard import Entry, Leaderboard
from workflow.config.methods import Budget, Method, Variant
from workflow.config.socrat import Socrat

Scale = Literal["smoke", "cpu", "paper"]


class Explanations(Section):
    concepts: Count
    keyword_texts: Count
    example_texts: Count
    patches: Count
    coherence_texts: Count | None
    questionnaire_texts: Count


class Rationales(Section):
    texts: Count
    max_words: Count
    urls: Some[str]


class Config(Section):
    scale: Scale
    seed: Annotated[int, Field(ge=0, le=2**32 - 1)]
    data_dir: str | None
    answers: str | None
    precision: Literal["auto", "fp32", "bf16"]
    group_jobs: bool
    sentiment_data: str
    topic_data: str
    p_cor: Sweep[Probability]
    n_concepts: TwoOrMore
    layers: Sweep[Count]
    concept_counts: Sweep[TwoOrMore]
    methods: dict[Name, Method]
    ablations: dict[Name, Variant]
    budget: Budget
    layer_budget: Budget
    shapley_rows: Count | None
    explanations: Explanations
    rationales: Rationales
    models: dict[Name, Classifier]
    shapes: Shapes
    datasets: dict[Name, Texts]
    evidence: Evidence
    socrat: Socrat
    budgets: Budgets
    leaderboard: Leaderboard
    entry: Entry | None = None

    @property
    def all_methods(self) -> dict[str, Method]:
        return self.methods | self.evidence.methods | self.evidence.side_methods

    @property
    def variants(self) -> dict[str, Variant]:
        return self.ablations | self.evidence.maskings

    @property
    def table1_datasets(self) -> list[str]:
        added = [name for name, dataset in self.datasets.items() if not dataset.only_if_named]
        return list(dict.fromkeys([self.sentiment_data, self.topic_data, *added]))

    @property
    def table1_models(self) -> list[str]:
        return [name for name, model in self.models.items() if not model.only_if_named]

    def method_label(self, name: str) -> str:
        return (self.variants.get(name) or self.all_methods[name]).label

    def model_label(self, name: str) -> str:
        return self.models[name].label or name

    def dataset_label(self, name: str) -> str:
        if dataset := self.datasets.get(name) or self.evidence.edits.get(name):
            return dataset.label or name
        kind, _, p_cor = name.partition("_")
        if kind in ("shapes", "planted"):
            return f"{'Shapes' if kind == 'shapes' else 'Planted text'}, p_cor {p_cor}"
        return {"yelp_hat": "Yelp-HAT", "shortcut": "Shortcut"}[name]
