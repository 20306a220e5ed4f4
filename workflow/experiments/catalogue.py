"""The data sets and classifiers that a config gives, and the runs that can be made of them."""

from collections.abc import Collection, Iterable
from itertools import product
from math import ceil

from workflow.config.classifiers import Classifier
from workflow.config.datasets import AnyDataset, Edits
from workflow.config.fields import Json, merge
from workflow.config.methods import Budget
from workflow.config.schema import Config
from workflow.data import locations
from workflow.experiments.runs import Run

SHORTCUT = "shortcut"
# A data set and a model.
Cell = tuple[str, str]


def confounded_name(kind: str, p_cor: float) -> str:
    return f"{kind}_{p_cor:.2f}" if round(p_cor, 2) == p_cor else f"{kind}_{p_cor}"


class Catalogue:
    """The attributes `missing_*` say why optional data is left out."""

    def __init__(self, config: Config) -> None:
        self.config, evidence = config, config.evidence
        self.planted_rationales = config.datasets[config.sentiment_data].source == "planted"
        files = [] if self.planted_rationales else locations.rationale_files(config)
        self.missing_rationales = locations.why_missing(config, files)
        self.missing_edits = {
            name: reason
            for name in evidence.edits
            if (reason := locations.why_missing(config, locations.edit_files(config, name)))
        }
        self.missing_sequences = {
            name: reason
            for name, _ in config.socrat.data
            if (reason := locations.why_missing(config, locations.sequence_files(config, name)))
        }
        self.answers = locations.answer_files(config)
        self.datasets = self._datasets()

    @property
    def table1_cells(self) -> list[Cell]:
        return list(product(self.config.table1_datasets, self.config.table1_models))

    def cells_of(self, kind: str, model: str) -> list[Cell]:
        """Pair a model with a generated data set at every level of confounding."""
        levels = sorted({*self.config.p_cor, *self.config.evidence.extra_p_cor})
        return [(confounded_name(kind, p_cor), model) for p_cor in levels]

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

    def _datasets(self) -> dict[str, AnyDataset]:
        config, evidence = self.config, self.config.evidence
        datasets: dict[str, AnyDataset] = {
            name: config.datasets[name] for name in config.table1_datasets
        }
        for p_cor in (*config.p_cor, *evidence.extra_p_cor):
            for dataset in (config.shapes, evidence.planted):
                level = dataset.model_copy(update={"p_cor": p_cor})
                datasets[confounded_name(dataset.source, p_cor)] = level
        labels = config.datasets[config.topic_data].labels
        datasets[SHORTCUT] = evidence.shortcut.model_copy(update={"labels": labels})
        for name, edits in evidence.edits.items():
            if edits and name not in self.missing_edits:
                datasets[name] = edits
        return datasets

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
        if model == "encoder":
            layer, budget = config.evidence.encoder_layer, config.evidence.encoder_budget
        if isinstance(own := self.datasets[dataset], Edits):
            budget = Budget(**budget.dump() | own.budget.dump())
        shared: Json = {"learning_rate": budget.learning_rate * classifier.rate_share}
        if budget.steps:
            shared["steps"] = ceil(budget.steps * own.step_share)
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
