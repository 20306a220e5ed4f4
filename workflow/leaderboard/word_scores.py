"""The word scores of `explain` beside the usual ones, by deletion and against people's marks."""

import math
import random
from collections.abc import Sequence
from typing import Any

import torch
from captum.attr import LayerIntegratedGradients

from causalconcept.concepts.sensitivity import margins
from causalconcept.errors import InputError
from causalconcept.explain.explainer import Explainer
from causalconcept.measures.rationales import Rationale, match_scores
from causalconcept.models.split import Task
from workflow.data.rationales import read_rationales
from workflow.jobs.job import Job
from workflow.tasks.stored import StoredTask, stored_tasks
from workflow.tasks.word_scores import gradient_norms, leave_one_out, logits_of

DELETED_SHARE, INTEGRATION_STEPS = 0.2, 32
Scores = list[list[float]]


def score_each_classifier(job: Job) -> None:
    reviews = read_rationales(job.input.rationales)
    for seed, task in stored_tasks(job):
        try:
            job.values[str(seed)] = score_words(task, reviews, seed)
        except InputError as error:
            print(f"The classifier with seed {seed} is left out: {error}", flush=True)


def score_words(task: StoredTask, reviews: Sequence[Rationale], seed: int) -> dict[str, Any]:
    network, tokenizer = task.pretrained()
    texts, rng = [" ".join(review.text.split()) for review in reviews], random.Random(seed)

    def explained(**options: Any) -> Scores:
        fitted = task.frame("fit")["text"].tolist()
        explainer = Explainer.fit(
            network, fitted, tokenizer=tokenizer, device="cpu", seed=seed, **options
        )
        return [list(found.scores) for found in explainer.explain(texts)]

    scores = {
        "explain": explained(),
        "explain_reliance": explained(method="reliance"),
        "integrated_gradients": [_integrated(network, tokenizer, text) for text in texts],
        "gradient_norm": gradient_norms(network, tokenizer, texts),
        "leave_one_out": leave_one_out(network, tokenizer, texts),
        "random": [[rng.random() for _ in text.split()] for text in texts],
    }
    return {
        name: {
            "deletion": _deletion(network, tokenizer, texts, own),
            "average_precision": match_scores(reviews, own)["average_precision"],
        }
        for name, own in scores.items()
    }


def _deletion(network: Any, tokenizer: Any, texts: list[str], scores: Scores) -> float:
    """The mean fall in the prediction's log-odds when each text loses its highest words."""
    shorter = []
    for words, own in zip(map(str.split, texts), scores, strict=True):
        ranked = sorted(range(len(own)), key=lambda place: -own[place])
        gone = set(ranked[: math.ceil(DELETED_SHARE * len(words))])
        shorter.append(" ".join(word for place, word in enumerate(words) if place not in gone))
    before, after = (logits_of(network, tokenizer, some) for some in (texts, shorter))
    whole, cut = (margins(own, before.argmax(1), Task.SINGLE_LABEL) for own in (before, after))
    return float((whole - cut).mean())


def _integrated(network: Any, tokenizer: Any, text: str) -> list[float]:
    """Captum's integrated gradients of the log-odds, from padding in place of each word."""
    encoded = tokenizer(text, return_tensors="pt")
    ids, ends = encoded.input_ids, [end for _, end in encoded.encodings[0].offsets]
    predicted = network(input_ids=ids).logits.argmax(1)

    def log_odds(ids: torch.Tensor) -> torch.Tensor:
        logits = network(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        return margins(logits, predicted.expand(len(ids)), Task.SINGLE_LABEL)

    baseline = ids.masked_fill(torch.tensor(ends) > 0, tokenizer.pad_token_id)
    method = LayerIntegratedGradients(log_odds, network.get_input_embeddings())
    tokens: Any = method.attribute(ids, baseline, n_steps=INTEGRATION_STEPS)
    words = [0.0] * len(text.split())
    for end, score in zip(ends, tokens[0].sum(-1).tolist(), strict=True):
        if place := len(text[:end].split()):
            words[place - 1] += score
    return words
