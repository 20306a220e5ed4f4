"""From settings to the classifiers, concept fits and experiments of a run.

A *site* is one layer of one classifier. A *run* is one method fitted at a site. A *job* handles
one site or run, or with `group_jobs` all those of a classifier, which saves start-up time.
"""

import re
from collections.abc import Iterable
from typing import Any

from workflow.settings import Settings, all_methods, all_variants, merge

Run = dict[str, Any]
TEXT_MODELS = ("transformer", "bert", "t5")
# The paper leaves these out of Tables 2 and 5.
ONLY_IN_TABLE_1 = ("beta_tcvae", "kmeans", "pca")
PAPER_BASELINES = (*ONLY_IN_TABLE_1, "conceptshap")


def shapes_name(p_cor: float) -> str:
    return f"shapes_{p_cor:.2f}" if round(p_cor, 2) == p_cor else f"shapes_{p_cor}"


def site_name(run: Run) -> str:
    return f"{run['dataset']}-{run['model']}-{run['layer']}"


def without_seed(run_name: str) -> str:
    return re.sub(r"-seed\d+", "", run_name)


def _without(settings: Settings, *keys: str) -> Settings:
    return {key: value for key, value in settings.items() if key not in keys}


class Plan:
    """The stage `paper_tables`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.sentiment, self.topic = settings["sentiment_data"], settings["topic_data"]
        self.datasets = self._datasets()
        self.runs: dict[str, Run] = {}
        self.experiments = self._experiments()

    def dataset(self, name: str) -> Settings:
        """Only what decides the rows, so that other changes do not make them again."""
        return _without(self.datasets[name], "label", "models")

    def classifier(self, dataset: str, model: str) -> Settings:
        """Only what decides the weights."""
        return _without(self._model(dataset, model), "label", "method_options")

    def select(self, *experiments: str, **wanted: Any) -> list[Run]:
        """The runs of these experiments, or of all, that have the `wanted` values."""
        names = [name for one in experiments or self.experiments for name in self.experiments[one]]
        runs = [self.runs[name] for name in dict.fromkeys(names)]
        return [run for run in runs if wanted.items() <= run.items()]

    def job_name(self, item: Run) -> str:
        """The job that a site or run belongs to."""
        return f"{item['dataset']}-{item['model']}" if self.settings["group_jobs"] else item["name"]

    def jobs(self, items: Iterable[Run]) -> dict[str, list[Run]]:
        jobs: dict[str, list[Run]] = {}
        for item in items:
            jobs.setdefault(self.job_name(item), []).append(item)
        return jobs

    def site(self, run: Run) -> Settings:
        """A run's site, with as many rows as any of the runs there needs (None for all)."""
        place = {key: run[key] for key in ("dataset", "model", "layer")}
        site = {"name": site_name(run), **place}
        for key in ("fit_rows", "test_rows"):
            limits = [other["budget"][key] for other in self.select(**place)]
            site[key] = None if None in limits else max(limits)
        return site

    def sites(self) -> list[Settings]:
        return list({site_name(run): self.site(run) for run in self.runs.values()}.values())

    def _model(self, dataset: str, model: str) -> Settings:
        changes = self.datasets[dataset].get("models", {}).get(model, {})
        return merge(self.settings["models"][model], changes)

    def _datasets(self) -> dict[str, Settings]:
        settings = self.settings
        texts = {name: settings["datasets"][name] for name in (self.sentiment, self.topic)}
        return texts | {
            shapes_name(p_cor): {**settings["shapes"], "source": "shapes", "p_cor": p_cor}
            for p_cor in settings["p_cor"]
        }

    def _experiments(self) -> dict[str, list[str]]:
        settings, topic = self.settings, self.topic
        count, seed = settings["n_concepts"], settings["seed"]
        return {
            "main": [
                self._add(dataset, model, method, count, seed)
                for dataset in (self.sentiment, topic)
                for model in TEXT_MODELS
                for method in settings["methods"]
            ],
            "ablation": [
                self._add(topic, "bert", method, count, seed)
                for method in (*settings["ablations"], "causalconcept")
            ],
            "shapes": [
                self._add(shapes_name(p_cor), "cnn", method, count, seed)
                for p_cor in settings["p_cor"]
                for method in settings["methods"]
                if method not in ONLY_IN_TABLE_1
            ],
            "layers": [
                self._add(topic, "bert", "causalconcept", count, seed, layer)
                for layer in sorted(settings["layers"])
            ],
            "concept_count": [
                self._add(topic, "bert", "causalconcept", other, seed)
                for other in sorted(settings["concept_counts"])
            ],
        }

    def _add(
        self,
        dataset: str,
        model: str,
        method: str,
        n_concepts: int,
        seed: int,
        layer: int | None = None,
        budget: Settings | None = None,
    ) -> str:
        """A `layer` without a `budget` makes it a run of the layer plot, on that plot's budget."""
        settings, classifier = self.settings, self._model(dataset, model)
        variant = all_variants(settings).get(method)
        base = "causalconcept" if variant else method
        chosen = all_methods(settings)[base]
        run = {
            "dataset": dataset,
            "model": model,
            "layer": layer or classifier["layer"],
            "method": method,
            "n_concepts": n_concepts,
            "seed": seed,
            "class": chosen["class"],
            "options": {
                **chosen.get("options", {}),
                **classifier.get("method_options", {}).get(base, {}),
                **(variant["options"] if variant else {}),
            },
            "budget": budget or settings["layer_budget" if layer else "budget"],
        }
        name = f"{site_name(run)}-{method}-n{n_concepts}-seed{seed}"
        name += "-layer_budget" if layer and not budget else ""
        self.runs[name] = {"name": name, **run}
        return name
