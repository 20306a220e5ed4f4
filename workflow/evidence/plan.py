"""The data sets, runs and experiments of the stage `evidence`."""

import re
from collections.abc import Collection, Iterable

from workflow.plan import TEXT_MODELS, Plan, Run, shapes_name, without_seed
from workflow.settings import Settings

CONTROL = "random_mixture"
CONTROLS = ("random", CONTROL, "causalconcept_released")
SHORTCUT = "shortcut"
# The experiments with known factors, which count equally in the deciding figure.
GROUND_TRUTH = ("shapes", "planted", "shortcut")


class EvidencePlan(Plan):
    """A run that the paper's stage has too has the same name in both, and is fitted once."""

    def __init__(self, settings: Settings, missing_edits: Collection[str] = ()) -> None:
        self.missing_edits = missing_edits
        super().__init__(settings)

    def job_name(self, item: Run) -> str:
        """A job has all the seeds of a method, so that it can compare them."""
        name = super().job_name(item)
        if "seed" not in item:
            return name
        return f"{without_seed(name)}-seeds"

    def effect_rows(self, run: Run) -> int | None:
        """The limit on a run's test rows for ICE and erasing, where ψ is dear."""
        for key, limit in self.settings["evidence"]["effect_rows"].items():
            if key == run["model"] or run["name"] in self.experiments.get(key, ()):
                return limit
        return None

    def dataset(self, name: str) -> Settings:
        return {key: value for key, value in super().dataset(name).items() if key != "budget"}

    def _datasets(self) -> dict[str, Settings]:
        settings, evidence = self.settings, self.settings["evidence"]
        datasets = super()._datasets()
        for p_cor in sorted({*settings["p_cor"], *evidence["extra_p_cor"]}):
            name = shapes_name(p_cor)
            datasets[name] = {**settings["shapes"], "source": "shapes", "p_cor": p_cor}
            planted = {**evidence["planted"], "source": "planted", "p_cor": p_cor}
            datasets[name.replace("shapes", "planted")] = planted
        labels = datasets[self.topic]["labels"]
        datasets[SHORTCUT] = {**evidence["shortcut"], "source": "shortcut", "labels": labels}
        edits = {name: one for name, one in evidence["edits"].items() if one}
        return datasets | {name: edits[name] for name in edits if name not in self.missing_edits}

    def _experiments(self) -> dict[str, list[str]]:
        settings, evidence, topic = self.settings, self.settings["evidence"], self.topic
        everyone = [*settings["methods"], *evidence["methods"]]
        many, few = evidence["seeds"], evidence["other_seeds"]
        cells = [(name, model) for name in (self.sentiment, topic) for model in TEXT_MODELS]
        bert = [(topic, "bert")]

        def named(prefix: str, model: str) -> list[tuple[str, str]]:
            pattern = re.compile(rf"{prefix}_[\d.]+")
            return [(name, model) for name in sorted(self.datasets) if pattern.fullmatch(name)]

        edited = [(name, "encoder") for name in evidence["edits"] if name in self.datasets]
        return {
            "main": self._grid(cells, everyone, many),
            "ablation": self._grid(
                bert, ["causalconcept", *settings["ablations"], *CONTROLS], many
            ),
            "masking": self._grid(bert, ["causalconcept", *evidence["maskings"], *CONTROLS], few),
            "released_pca": self._grid(cells, ["pca", *evidence["side_methods"]], few),
            "human": self._grid(
                [(self.sentiment, "bert")], ["conceptshap", "causalconcept", *CONTROLS], few
            ),
            # One control, as these are by far the slowest fits.
            "layers": [
                name
                for layer in sorted(settings["layers"])
                for name in self._grid(bert, ["causalconcept", CONTROL], few, layer=layer)
            ],
            "concept_count": [
                name
                for count in sorted(settings["concept_counts"])
                for name in self._grid(bert, ["causalconcept", *CONTROLS], few, count=count)
            ],
            "shapes": self._grid(named("shapes", "cnn"), everyone, many),
            "planted": self._grid(named("planted", "encoder"), everyone, few),
            "shortcut": self._grid([(SHORTCUT, "encoder")], everyone, many),
            "edits": self._grid(edited, everyone, few),
        }

    def _grid(
        self,
        classifiers: Iterable[tuple[str, str]],
        methods: Collection[str],
        seeds: int,
        layer: int | None = None,
        count: int | None = None,
    ) -> list[str]:
        settings, evidence = self.settings, self.settings["evidence"]
        names = []
        for dataset, model in classifiers:
            place: Settings = {"layer": layer}
            if model == "encoder":
                budget = evidence["encoder_budget"] | self.datasets[dataset].get("budget", {})
                place = {"layer": evidence["encoder_layer"], "budget": budget}
            names += [
                self._add(dataset, model, method, count or settings["n_concepts"], seed, **place)
                for method in methods
                for seed in range(settings["seed"], settings["seed"] + seeds)
            ]
        return names
