"""The job that runs `explain`, `repair` and their baselines on one flawed or sound classifier."""

import random
from collections.abc import Iterable
from typing import Any

import torch

from causalconcept import Explainer, InputError, repair
from causalconcept.report.cue_views import most_suspect
from causalconcept.text.words import plain_word
from workflow.config.fields import Json
from workflow.jobs.job import Job
from workflow.jobs.records import read_record
from workflow.shortcuts import baselines
from workflow.tasks.factors import PhraseFactors
from workflow.tasks.flaws import FLAWS, Flaw
from workflow.tasks.stored import StoredTask, open_task
from workflow.tasks.word_scores import logits_of

# A model has learned its flaw if the cue costs it this much accuracy.
LEARNED = 0.10
RANKERS = {
    "gradient_norm": baselines.by_gradient_norm,
    "leave_one_out": baselines.by_leave_one_out,
    "association": baselines.by_association,
}
_KEYWORDS = 5


def score_case(job: Job) -> None:
    seed, flaws = job.settings["seed"], "development" if job.settings["development"] else "test"
    if reason := read_record(job.input.task_record)["values"].get("left_out"):
        raise InputError(f"A shortcut's task cannot be built, as {reason}; lower shortcuts.rows.")
    with (
        open_task(job, job.input.task, seed) as task,
        open_task(job, job.input.sound, seed) as sound,
    ):
        job.values = _score(task, sound, FLAWS[flaws][job.settings["flaw"]], seed)


def _score(task: StoredTask, sound: StoredTask, flaw: Flaw, seed: int) -> Json:
    """No method sees a label of the user's texts. `sound` was trained without the flaw."""
    (network, tokenizer), rng = task.pretrained(), random.Random(seed)
    user, test = task.frame("fit")["text"].tolist(), task.frame("clean_test")
    tests = {"clean": test["text"].tolist()}
    tests["cued"] = [flaw.insert(text, rng) if flaw.texts else text for text in tests["clean"]]

    def accuracies(name: str, model: Any, own_tokenizer: Any = tokenizer) -> dict[str, float]:
        truth, found = torch.tensor(test["label"].tolist()), {}
        for key, texts in tests.items():
            right = logits_of(model, own_tokenizer, texts).argmax(1) == truth
            found[f"{name}_{key}"] = round(float(right.double().mean()), 4)
        return found

    found: Json = accuracies("original", network)
    found["learned"] = found["original_clean"] - found["original_cued"] >= LEARNED
    if flaw.texts and not found["learned"]:
        return found
    explainer = Explainer.fit(network, user, tokenizer=tokenizer, seed=seed)
    cues = explainer.explanations.cues
    suspect = most_suspect(cues)
    found |= {
        "first_cue": " | ".join(cues[0].texts) if cues else "",
        "suspect": " | ".join(suspect.texts) if suspect else "",
        "decoy_rank": _rank(_has(cue.texts, {flaw.decoy}) for cue in cues),
    }
    if not flaw.texts:
        return found
    named = [_has(concept.keywords[:_KEYWORDS], flaw.words) for concept in explainer.concepts]
    found |= {
        "cues_rank": _rank(_is_planted(cue.texts, flaw.words) for cue in cues),
        "suspect_is_planted": bool(suspect and _is_planted(suspect.texts, flaw.words)),
        "concepts_rank": _rank(named),
    }
    rankings = {name: ranker(network, tokenizer, user) for name, ranker in RANKERS.items()}
    rankings["random"] = rng.sample(words := sorted(rankings["association"]), len(words))
    for name, words in rankings.items():
        found[f"{name}_rank"] = _rank(word in flaw.words for word in words)
    clean = PhraseFactors({"cue": flaw.texts}).without(task.frame("fit"), 0)["text"].tolist()
    cued = [flaw.insert(text, rng) for text in clean]
    repaired = repair(network, user, tokenizer=tokenizer, cues=flaw.texts, seed=seed)
    return (
        found
        | {"verdict": repaired.verdict}
        | accuracies("repair", repaired.model)
        | accuracies("erasing", explainer.without([i for i, hit in enumerate(named) if hit]))
        | accuracies("retraining", *sound.pretrained())
        | accuracies("leace", baselines.with_leace(network, tokenizer, clean, cued))
    )


def _rank(hits: Iterable[bool]) -> int | None:
    return next((rank for rank, hit in enumerate(hits, 1) if hit), None)


def _has(texts: Iterable[str], words: set[str]) -> bool:
    return any((plain_word(word) or word) in words for text in texts for word in text.split())


def _is_planted(texts: list[str], words: set[str]) -> bool:
    """Most of its texts must be the flaw's, so a family cannot win by listing everything."""
    return 2 * sum(_has([text], words) for text in texts) > len(texts)
