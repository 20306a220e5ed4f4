"""The jobs on the config's own sentences: full explanations, and samples of the VAE."""

from dataclasses import asdict
from typing import Any

from causalconcept.socrat.perturbations import spread
from causalconcept.socrat.selection import select_chunks
from causalconcept.socrat.vae import SentenceVae
from workflow.classifiers.loading import hardware_of
from workflow.jobs.job import Job
from workflow.socrat.black_box import BlackBox

_SAMPLES_SHOWN = 3


def examples(job: Job) -> None:
    """Explain each sentence in full, beside the model's attention."""
    box, settings = BlackBox(job), job.settings
    perturber = box.perturber(settings["perturbers"][0])

    def explained(text: str, kind: str) -> dict[str, Any]:
        graph, strayed = box.graph(text, perturber, settings["perturbations"], box.seed)
        (output,) = box.answers([text])
        found = {"text": text, "output_text": output, "perturbations": asdict(strayed)}
        if not graph.uncertainty.any():
            return found | {"failed": "the output never varied"}
        # A word is shown with the fewest parts, and with as many as there can be.
        counts = (2, len(graph.output)) if kind == "word" else (None,)
        limits: dict[str, Any] = {"time_limit": None, "node_limit": settings["node_limit"]}
        return found | {
            "input": graph.input,
            "output": graph.output,
            "weights": graph.weights.tolist(),
            "uncertainty": graph.uncertainty.tolist(),
            "attention": box.model.attention(text, output).astype(float).round(4).tolist(),
            "selections": [asdict(select_chunks(graph, count, **limits)) for count in counts],
        }

    for kind, texts in settings["texts"].items():
        job.values[kind] = [explained(text, kind) for text in texts]


def samples(job: Job) -> None:
    """Sample the VAE around each sentence, as α grows."""
    vae = SentenceVae.load(job.input.model, device=hardware_of(job).device)
    count, rows = job.settings["perturbations"], []
    for text in job.settings["texts"]:
        for alpha in job.settings["alphas"]:
            vae.alpha = alpha
            drawn = vae(text, count, job.settings["seed"])
            row = {"text": text, "alpha": alpha, "samples": drawn[:_SAMPLES_SHOWN]}
            rows.append(row | asdict(spread(text, drawn, count, "word")))
    job.values["rows"] = rows
