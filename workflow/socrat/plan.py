"""From settings to the models and jobs of the stage `socrat`."""

from collections.abc import Collection, Iterator
from typing import Any

from workflow.settings import Settings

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


class SocratPlan:
    """A job is left out if it needs a data set that is `missing`."""

    def __init__(self, settings: Settings, missing: Collection[str]) -> None:
        self.settings, self.own = settings, settings["socrat"]
        self.data = {name: one for name, one in self.own["data"].items() if name not in missing}
        self.models = {
            name: self._model(name) for name in TRAINED_ON if self.source(name) not in missing
        }
        self.jobs = {
            name: job
            for name, job in self._jobs()
            if set(job["datasets"].values()) <= set(self.data)
            and set(job["models"].values()) <= set(self.models)
        }

    def source(self, model: str) -> str | None:
        return None if self.own["models"][model].get("checkpoint") else TRAINED_ON[model]

    def _model(self, name: str) -> Settings:
        unused = ("label", "max_new_tokens", "attention_layer")
        return {
            "name": name,
            "model": {
                key: one for key, one in self.own["models"][name].items() if key not in unused
            },
            "bias_word": self.own["bias"]["word"] if name in _SEE_THE_WORD else None,
            **self._common(name),
        }

    def _common(self, model: str) -> Settings:
        # The networks are small, and bf16's rounding would make an answer depend on its batch.
        unit = "character" if model == "speller" else "word"
        return {"unit": unit, "seed": self.settings["seed"], "precision": "fp32"}

    def _jobs(self) -> Iterator[tuple[str, Settings]]:
        own, count = self.own, self.own["perturbations"]
        spelling = {"counts": own["counts"], "repetitions": own["repetitions"]}
        methods = ["baselines", "edits", "dictionary"]
        yield "align-speller", self._job("align", "speller", methods, "nettalk", **spelling)
        groups = [["baselines", *PERTURBERS]]
        if not self.settings["group_jobs"]:
            groups = [[one] for one in groups[0]]
        for model in TRANSLATORS:
            for group in groups:
                job = self._job("align", model, group, "hansards", counts=[count], repetitions=1)
                yield f"align-{model}-{group[0]}", job
            words = {**own["gender"], "perturbations": count}
            yield f"gender-{model}", self._job("gender", model, ["masked_lm"], **words)
        for model in EXAMPLES["bias"]:
            bias = {**own["bias"], "perturbations": count}
            yield f"bias-{model}", self._job("bias", model, list(PERTURBERS), "tatoeba", **bias)
        for model in dict.fromkeys(model for models in EXAMPLES.values() for model in models):
            texts = {kind: own["examples"][kind] for kind in EXAMPLES if model in EXAMPLES[kind]}
            limits = {"perturbations": count, "node_limit": own["node_limit"]}
            perturber = ["edits" if model == "speller" else "masked_lm"]
            yield (
                f"examples-{model}",
                self._job("examples", model, perturber, texts=texts, **limits),
            )
        samples = {"texts": own["examples"]["vae"], "alphas": own["alphas"], "perturbations": count}
        yield "samples", self._job("samples", "vae", [], **samples)

    def _job(
        self, script: str, model: str, perturbers: list[str], data: str | None = None, **more: Any
    ) -> Settings:
        """`models` and `datasets` are by their names among the job's inputs."""
        datasets = {"data": data} if data else {}
        if "edits" in perturbers:
            datasets["training"] = TRAINED_ON[model]
        return {
            "script": f"socrat_{script}",
            "models": {"model": model} | {one: one for one in perturbers if one in TRAINED_ON},
            "datasets": datasets,
            "perturbers": perturbers,
            "model_settings": self.own["models"][model] | {"label": None},
            "resamples": self.own["resamples"],
            **self._common(model),
            **more,
        }
