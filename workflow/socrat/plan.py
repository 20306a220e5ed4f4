"""The data, models and jobs of SOCRAT's experiments, from the config alone."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from workflow.concepts.catalogue import Catalogue
from workflow.config.fields import Json
from workflow.data.locations import Download, locate, why_missing
from workflow.socrat.config import SocratConfig

# What each model is trained on, unless it has a checkpoint.
TRAINED_ON = {
    "speller": "nettalk",
    "translator": "tatoeba",
    "biased_translator": "tatoeba",
    "t5_translator": "tatoeba",
    "dialogue": "dailydialog",
    "vae": "tatoeba",
    "masked_lm": "tatoeba",
}
TRANSLATORS = ("t5_translator", "translator")
PERTURBERS = ("masked_lm", "edits", "vae")
WORD_BASELINES = ("socrat", "lime")
# Each worked example's models.
EXAMPLES = {
    "word": ("speller",),
    "translation": TRANSLATORS,
    "dialogue": ("dialogue",),
    "bias": ("biased_translator", "translator"),
}
_SEE_THE_WORD = ("translator", "biased_translator", "vae")


def sequence_files(config: SocratConfig, name: str) -> list[str]:
    """Return the one file of a data set, or nothing if it is generated."""
    data = config.socrat.data[name]
    return [] if data.generated else [locate(config, data.file, f"sequences/{name}.parquet")]


def downloads(config: SocratConfig) -> dict[str, Download]:
    return {
        name: Download(file, "workflow.socrat.releases.download", data.urls, (name,))
        for name, data in config.socrat.data
        for file in sequence_files(config, name)
    }


class SocratJobs:
    """The settings of the `models` and `experiments` whose data is not `missing`."""

    def __init__(self, config: SocratConfig) -> None:
        self.config, socrat = config, config.socrat
        self.missing = {
            name: reason
            for name, _ in socrat.data
            if (reason := why_missing(config, sequence_files(config, name)))
        }
        self.models = {
            name: {
                "name": name,
                "model": socrat.models[name].dump("label", "max_new_tokens", "attention_layer"),
                "bias_word": socrat.bias.word if name in _SEE_THE_WORD else None,
                **self._common(name),
            }
            for name in TRAINED_ON
            if self.training_data(name) not in self.missing
        }
        self.experiments = {
            name: job
            for name, job in self._experiments()
            if self.missing.keys().isdisjoint(job["datasets"].values())
            and self.models.keys() >= set(job["models"].values())
        }

    def training_data(self, model: str) -> str | None:
        pretrained = getattr(self.config.socrat.models[model], "checkpoint", None)
        return None if pretrained else TRAINED_ON[model]

    def data_settings(self, dataset: str) -> Json:
        data = self.config.socrat.data[dataset].model_dump(exclude={"label", "file", "urls"})
        return {"name": dataset, "data": data, "seed": self.config.seed}

    def experiment(self, experiment: str, model: str, perturber: str) -> Json:
        return self.experiments[f"{experiment}-{model}-{perturber}"]

    def records(self, *prefixes: str) -> Iterator[str]:
        """Yield the records of the experiments whose names begin so, and of what they need."""
        for name, job in self.experiments.items():
            if name.startswith(prefixes):
                yield from (name, *(f"sequences-{data}" for data in job["datasets"].values()))
                for model in job["models"].values():
                    yield from self.model_records(model)

    def model_records(self, model: str) -> list[str]:
        data = self.training_data(model)
        return [f"model-{model}", *([f"sequences-{data}"] if data else [])]

    def _common(self, model: str) -> Json:
        # The networks are small, and bf16's rounding would make an answer depend on its batch.
        unit = "character" if model == "speller" else "word"
        return {"unit": unit, "seed": self.config.seed, "precision": "fp32"}

    def _job(
        self, kind: str, model: str, perturbers: list[str], data: str = "", **more: Any
    ) -> tuple[str, Json]:
        """`models` and `datasets` are keyed by their names among the job's inputs."""
        datasets = {"data": data} if data else {}
        if "edits" in perturbers:
            datasets["training"] = TRAINED_ON[model]
        return f"{kind}-{model}-{perturbers[0] if len(perturbers) == 1 else 'all'}", {
            "models": {"model": model} | {name: name for name in perturbers if name in TRAINED_ON},
            "datasets": datasets,
            "perturbers": perturbers,
            "model_settings": self.config.socrat.models[model].dump("label"),
            "resamples": self.config.socrat.resamples,
            **self._common(model),
            **more,
        }

    def _experiments(self) -> Iterator[tuple[str, Json]]:
        socrat, job = self.config.socrat, self._job
        count, examples = socrat.perturbations, socrat.examples.dump()
        spelling: Json = {"counts": socrat.counts, "repetitions": socrat.repetitions}
        yield job("align", "speller", ["baselines", "edits", "dictionary"], "nettalk", **spelling)
        methods = ["baselines", *PERTURBERS]
        for model in TRANSLATORS:
            for group in [methods] if self.config.group_jobs else [[name] for name in methods]:
                yield job("align", model, group, "hansards", counts=[count], repetitions=1)
            yield job("gender", model, ["masked_lm"], perturbations=count, **socrat.gender.dump())
        bias = {**socrat.bias.dump(), "perturbations": count}
        for model in EXAMPLES["bias"]:
            yield job("bias", model, list(PERTURBERS), "tatoeba", **bias)
        yield job("sampling", "biased_translator", ["vae"], "tatoeba", alphas=socrat.alphas, **bias)
        for model in dict.fromkeys(model for models in EXAMPLES.values() for model in models):
            texts = {kind: examples[kind] for kind in EXAMPLES if model in EXAMPLES[kind]}
            limits: Json = {"texts": texts, "perturbations": count, "node_limit": socrat.node_limit}
            yield job("examples", model, ["edits" if model == "speller" else "masked_lm"], **limits)
        samples: Json = {"texts": examples["vae"], "alphas": socrat.alphas, "perturbations": count}
        yield job("samples", "vae", ["vae"], **samples)


@cache
def jobs_of(catalogue: Catalogue[SocratConfig]) -> SocratJobs:
    return SocratJobs(catalogue.config)
