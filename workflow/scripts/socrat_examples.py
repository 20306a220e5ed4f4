"""Explain the config's own sentences in full, beside the model's attention."""

from dataclasses import asdict
from typing import Any

from causalconcept.socrat.selection import select_chunks
from workflow.jobs.job import running
from workflow.socrat.black_box import BlackBox


def worked(text: str, kind: str) -> dict[str, Any]:
    graph, strayed = box.graph(text, perturber, job.settings["perturbations"], box.seed)
    (output,) = box.answers([text])
    found = {"text": text, "output_text": output, "perturbations": asdict(strayed)}
    if not graph.uncertainty.any():
        return found | {"failed": "the output never varied"}
    # A word is shown with the fewest parts, and with as many as there can be.
    counts = (2, len(graph.output)) if kind == "word" else (None,)
    limits: dict[str, Any] = {"time_limit": None, "node_limit": job.settings["node_limit"]}
    return found | {
        "input": graph.input,
        "output": graph.output,
        "weights": graph.weights.tolist(),
        "uncertainty": graph.uncertainty.tolist(),
        "attention": box.model.attention(text, output).astype(float).round(4).tolist(),
        "selections": [asdict(select_chunks(graph, count, **limits)) for count in counts],
    }


with running() as job:
    box = BlackBox(job)
    perturber = box.perturber(job.settings["perturbers"][0])
    for kind, texts in job.settings["texts"].items():
        job.values[kind] = [worked(text, kind) for text in texts]
