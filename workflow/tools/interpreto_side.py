"""interpreto's side of the case `concepts`. It runs in its own venv, without this project."""

import json
import sys
import time
from typing import Any

import torch
from interpreto import ModelWithSplitPoints
from interpreto.concepts import PCAConcepts, TopKInputs
from transformers import AutoModelForSequenceClassification


def seconds(model: Any, texts: list[str], batch_size: int) -> float:
    # Tokens are its default, and cost less than words.
    model.batch_size, tokens = batch_size, ModelWithSplitPoints.activation_granularities.TOKEN
    started = time.perf_counter()
    activations, _ = model.get_activations(texts, activation_granularity=tokens)
    explainer = PCAConcepts(model, nb_concepts=task["concepts"])
    explainer.fit(activations)
    keywords = TopKInputs(concept_explainer=explainer, activation_granularity=tokens, k=10)
    found = keywords.interpret("all", inputs=texts, latent_activations=activations)
    assert len(found) == task["concepts"]
    return time.perf_counter() - started


task = json.load(sys.stdin)
torch.set_num_threads(task["threads"])
split = ModelWithSplitPoints(
    task["model"],
    f"bert.encoder.layer.{task['layer'] - 1}",
    automodel=AutoModelForSequenceClassification,
    device_map="cpu",
)
seconds(split, task["texts"][:4], 2)
best = min(task["batch_sizes"], key=lambda size: seconds(split, task["trial"], size))
print(json.dumps([best, seconds(split, task["texts"], best)]))
