"""The data sets and classifiers that a config gives, and the runs that can be made of them."""

from collections.abc import Collection, Iterable
from itertools import product
from math import ceil
from typing import Generic, TypeVar

from workflow.concepts.runs import Run
from workflow.config.classifiers import Classifier
from workflow.config.datasets import AnyDataset
from workflow.config.fields import Json, merge
from workflow.config.schema import Config
from workflow.data import locations

C = TypeVar("C", bound=Config)
# A data set and a model.
Cell = tuple[str, str]


def confounded_name(kind: str, p_cor: float) -> str:
    return f"{kind}_{p_cor:.2f}" if round(p_cor, 2) == p_cor else f"{kind}_{p_cor}"


class Catalogue(Generic[C]):
    """`missing_rationales` says why the marked reviews are left out, if they are."""

    def __init__(self, config: C) -> None:
        self.config = config
        self.planted_rationales = config.datasets[config.sentiment_data].source == "planted"
        files = [] if self.planted_rationales else [locations.rationale_file(config)]
        self.missing_rationales = locations.why_missing(config, files)
        self.answers = locations.answer_files(config)
        self.shapes = {
            confounded_name("shapes", p_cor): config.shapes.model_copy(update={"p_cor": p_cor})
            for p_cor in sorted({*config.p_cor, *config.evidence.extra_p_cor})
        }
        texts = {name: config.datasets[name] for name in config.table1_datasets}
        self.datasets: dict[str, AnyDataset] = {**texts, **self.shapes}

    @property
    def table1_cells(self) -> list[Cell]:
        return list(product(self.config.table1_datasets, self.config.table1_models))

    @property
    def topic_bert(self) -> list[Cell]:
        return [(self.config.topic_data, "bert")]

    @property
    def layer_cell(self) -> list[Cell]:
        return [(self.config.topic_data, self.config.layer_model)]

    @property
    def sentiment_bert(self) -> list[Cell]:
        """The cell that explains the marked reviews, if those are available."""
        return [] if self.missing_rationales else [(self.config.sentiment_data, "bert")]

    def grid(
        self,
        cells: Iterable[Cell],
        methods: Collection[str],
        seeds: int = 1,
        n_concepts: int | None = None,
        layer: int | None = None,
    ) -> list[Run]:
        """Return every method in every cell. With a `layer`, on the budget of the layer plot."""
        first, count = self.config.seed, n_concepts or self.config.n_concepts
        return [
            self._run(dataset, model, method, count, seed, layer)
            for dataset, model in cells
            for method in methods
            for seed in range(first, first + seeds)
        ]

    def classifier(self, dataset: str, model: str) -> Classifier:
        changes = self.datasets[dataset].models.get(model, Classifier())
        return Classifier.model_validate(merge(self.config.models[model].dump(), changes.dump()))

    def dataset_settings(self, name: str) -> Json:
        """Return only what decides the rows, so that other changes do not make them again."""
        unused = {"label", "only_if_named", "official_train_rows", "models", "budget", "step_share"}
        return self.datasets[name].model_dump(mode="json", exclude=unused)

    def classifier_settings(self, dataset: str, model: str) -> Json:
        """Return only what decides the weights."""
        unused = {"label", "only_if_named", "rate_share", "method_options"}
        classifier = self.classifier(dataset, model)
        return {
            "dataset": self.dataset_settings(dataset),
            "classifier": classifier.model_dump(by_alias=True, exclude=unused, exclude_none=True),
            "seed": self.config.seed,
            "precision": self.config.precision,
        }

    def _run(
        self, dataset: str, model: str, method: str, count: int, seed: int, layer: int | None
    ) -> Run:
        config, classifier = self.config, self.classifier(dataset, model)
        variant = config.variants.get(method)
        base = "causalconcept" if variant else method
        changes = (classifier.method_options.get(base), variant.options if variant else None)
        options = config.all_methods[base].options.dump()
        for change in filter(None, changes):
            options |= change.dump()
        budget, suffix = (config.layer_budget, "-layer_budget") if layer else (config.budget, "")
        shared: Json = {"learning_rate": budget.learning_rate * classifier.rate_share}
        if budget.steps:
            shared["steps"] = ceil(budget.steps * self.datasets[dataset].step_share)
        budget = budget.model_copy(update=shared)
        split = layer or classifier.layer
        return Run(
            name=f"{dataset}-{model}-{split}-{method}-n{count}-seed{seed}{suffix}",
            dataset=dataset,
            model=model,
            layer=split,
            method=method,
            n_concepts=count,
            seed=seed,
            options=options,
            budget=budget,
            **{"class": config.all_methods[base].class_path},
        )
