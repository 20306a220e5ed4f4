"""The config that all studies share. Each study subclasses it. docs/benchmark.md has the keys."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from causalconcept.errors import InputError
from workflow.config.classifiers import HUGGING_FACE, Classifier
from workflow.config.datasets import Shapes, Texts
from workflow.config.fields import (
    Count,
    Distinct,
    Name,
    Probability,
    Resamples,
    Section,
    Some,
    Sweep,
    TwoOrMore,
)
from workflow.config.messages import unknown
from workflow.config.methods import FitBudget, Method, Options, Variant
from workflow.sources import class_fields

Scale = Literal["smoke", "cpu", "paper"]
_BUILT_IN_DATA = ("yelp_hat", "shapes", "cebab")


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


class Source(Section):
    url: str


class SharedEvidence(Section):
    """The keys under `evidence` that the shared jobs read. The paper's study has the others."""

    model_config = ConfigDict(extra="ignore")

    resamples: Resamples
    extra_p_cor: Distinct[Probability]
    methods: dict[Name, Method]
    side_methods: dict[Name, Method]
    maskings: dict[Name, Variant]
    effect_rows: dict[Literal["t5", "layers"], Count | None]
    word_texts: Count | None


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
    layer_model: str
    layers: Sweep[Count]
    concept_counts: Sweep[TwoOrMore]
    methods: dict[Name, Method]
    ablations: dict[Name, Variant]
    budget: FitBudget
    layer_budget: FitBudget
    shapley_rows: Count | None
    explanations: Explanations
    rationales: Rationales
    cebab: Source
    toxicity: Source
    hatecheck: Source
    models: dict[Name, Classifier]
    shapes: Shapes
    datasets: dict[Name, Texts]
    evidence: SharedEvidence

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

    @property
    def last_layer(self) -> int:
        """That of the layer plot's model, whose activations are pooled."""
        return int(self.models[self.layer_model].layer)

    def method_label(self, name: str) -> str:
        return (self.variants.get(name) or self.all_methods[name]).label

    def model_label(self, name: str) -> str:
        return self.models[name].label or name

    def dataset_label(self, name: str) -> str:
        if dataset := self.datasets.get(name):
            return dataset.label or name
        return "Yelp-HAT" if name == "yelp_hat" else name.replace("shapes_", "Shapes, p_cor ")

    def check(self) -> None:
        """Raise `InputError` if keys contradict each other. A study's config extends this."""
        self._check_datasets()
        self._check_classifiers()
        self._check_methods()

    def _check_datasets(self) -> None:
        for name in {self.sentiment_data, self.topic_data} - self.datasets.keys():
            raise InputError(unknown("data set", name, self.datasets))
        for name in self.datasets.keys() & _BUILT_IN_DATA:
            raise InputError(f"The benchmark has its own data set called '{name}'; rename yours.")
        if self.shapes.p_cor is not None:
            raise InputError("There is no config key 'shapes.p_cor'; set p_cor.")

    def _classifier_entries(self) -> Iterator[tuple[str, Classifier]]:
        """Those of `models`, and each data set's overrides of them."""
        yield from self.models.items()
        for dataset in (*self.datasets.values(), self.shapes):
            yield from dataset.models.items()

    def _check_classifiers(self) -> None:
        for name in dict(self._classifier_entries()).keys() - self.models.keys():
            raise InputError(unknown("model", name, self.models))
        for name, model in self.models.items():
            if model.class_path.startswith("workflow.") and class_fields(model.class_path) is None:
                raise InputError(f"The class {model.class_path} of '{name}' is not in the project.")
            family = model.architecture and model.architecture.model_type
            if model.class_path == HUGGING_FACE and not (model.checkpoint or family):
                raise InputError(
                    f"The config key 'models.{name}' lacks checkpoint or architecture.model_type; "
                    "add one, or correct the key's name."
                )
        if self.models["bert"].only_if_named:
            raise InputError("Most tables are about BERT, so it cannot be left out.")
        if (name := self.layer_model) not in self.models:
            raise InputError(unknown("model", name, self.models))
        if (depth := self.models[name].layer) == "last":
            raise InputError(f"The layers of models.{name} are compared; give its own as a number.")
        if (layer := max(self.layers)) > depth:
            raise InputError(
                f"{self.model_label(name)} has no layer {layer}; give layers from 1 to {depth}."
            )

    def _check_methods(self) -> None:
        evidence, methods = self.evidence, self.all_methods
        names = [*self.methods, *evidence.methods, *evidence.side_methods]
        names += [*self.ablations, *evidence.maskings]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The config has two methods called '{twice[0]}'; rename one.")
        chosen = [(name, method.options) for name, method in methods.items()]
        chosen += [("causalconcept", variant.options) for variant in self.variants.values()]
        for _, model in self._classifier_entries():
            chosen += model.method_options.items()
        check_options(chosen, methods)


def check_options(chosen: Iterable[tuple[str, Options]], methods: dict[str, Method]) -> None:
    """Raise `InputError` unless each method is known, and its options are fields of its class."""
    for name, options in chosen:
        if name not in methods:
            raise InputError(unknown("method", name, methods))
        if (fields := class_fields(path := methods[name].class_path)) is None:
            raise InputError(
                f"The class {path} of the method '{name}' is not in the project; it must read "
                "baselines.FILE.CLASS, for a class of that name in baselines/FILE.py."
            )
        for option in options.dump().keys() - fields:
            raise InputError(unknown(f"{name} option", option, fields))
