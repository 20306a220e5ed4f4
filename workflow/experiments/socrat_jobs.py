"""The models and jobs of SOCRAT's experiments, each with what it is told."""

from collections.abc import Iterator
from typing import Any

from workflow.config.fields import Json
from workflow.experiments.catalogue import Catalogue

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


def training_data(catalogue: Catalogue, model: str) -> str | None:
    pretrained = getattr(catalogue.config.socrat.models[model], "checkpoint", None)
    return None if pretrained else TRAINED_ON[model]


def sequence_models(catalogue: Catalogue) -> dict[str, Json]:
    socrat = catalogue.config.socrat
    return {
        name: {
            "name": name,
            "model": socrat.models[name].dump("label", "max_new_tokens", "attention_layer"),
            "bias_word": socrat.bias.word if name in _SEE_THE_WORD else None,
            **_common(catalogue, name),
        }
        for name in TRAINED_ON
        if training_data(catalogue, name) not in catalogue.missing_sequences
    }


def black_box_jobs(catalogue: Catalogue) -> dict[str, Json]:
    """Return the jobs whose data can be had, by the names of their records."""
    models = sequence_models(catalogue)
    return {
        name: job
        for name, job in _jobs(catalogue)
        if catalogue.missing_sequences.keys().isdisjoint(job["datasets"].values())
        and models.keys() >= set(job["models"].values())
    }


def _common(catalogue: Catalogue, model: str) -> Json:
    # The networks are small, and bf16's rounding would make an answer depend on its batch.
    unit = "character" if model == "speller" else "word"
    return {"unit": unit, "seed": catalogue.config.seed, "precision": "fp32"}


def _jobs(catalogue: Catalogue) -> Iterator[tuple[str, Json]]:
    socrat = catalogue.config.socrat
    count, examples = socrat.perturbations, socrat.examples.dump()

    def job(kind: str, model: str, perturbers: list[str], data: str = "", **more: Any) -> Json:
        """`models` and `datasets` are by their names among the job's inputs."""
        datasets = {"data": data} if data else {}
        if "edits" in perturbers:
            datasets["training"] = TRAINED_ON[model]
        return {
            "script": f"socrat_{kind}",
            "models": {"model": model} | {name: name for name in perturbers if name in TRAINED_ON},
            "datasets": datasets,
            "perturbers": perturbers,
            "model_settings": socrat.models[model].dump("label"),
            "resamples": socrat.resamples,
            **_common(catalogue, model),
            **more,
        }

    spelling: Json = {"counts": socrat.counts, "repetitions": socrat.repetitions}
    methods = ["baselines", "edits", "dictionary"]
    yield "align-speller", job("align", "speller", methods, "nettalk", **spelling)
    methods = ["baselines", *PERTURBERS]
    for model in TRANSLATORS:
        for group in [methods] if catalogue.config.group_jobs else [[name] for name in methods]:
            aligning = job("align", model, group, "hansards", counts=[count], repetitions=1)
            yield f"align-{model}-{group[0]}", aligning
        words = {**socrat.gender.dump(), "perturbations": count}
        yield f"gender-{model}", job("gender", model, ["masked_lm"], **words)
    for model in EXAMPLES["bias"]:
        bias = {**socrat.bias.dump(), "perturbations": count}
        yield f"bias-{model}", job("bias", model, list(PERTURBERS), "tatoeba", **bias)
    for model in dict.fromkeys(model for models in EXAMPLES.values() for model in models):
        texts = {kind: examples[kind] for kind in EXAMPLES if model in EXAMPLES[kind]}
        limits: Json = {"texts": texts, "perturbations": count, "node_limit": socrat.node_limit}
        perturber = "edits" if model == "speller" else "masked_lm"
        yield f"examples-{model}", job("examples", model, [perturber], **limits)
    samples: Json = {"texts": examples["vae"], "alphas": socrat.alphas, "perturbations": count}
    yield "samples", job("samples", "vae", [], **samples)
