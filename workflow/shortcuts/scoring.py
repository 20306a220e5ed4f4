"""The job that runs `explain`, `repair` and their baselines on one flawed or sound classifier."""

import random
from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from causalconcept import Check, Explainer, Explanations, InputError, probe, repair
from causalconcept.text.words import plain_word
from workflow.config.fields import Json
from workflow.jobs.job import Job
from workflow.jobs.records import read_record
from workflow.shortcuts import baselines
from workflow.tasks.factors import PhraseFactors
from workflow.tasks.flaws import FLAWS, Flaw
from workflow.tasks.stored import StoredTask, open_task
from workflow.tasks.word_scores import logits_of

# A model has learned its flaw if that costs it this much accuracy: overall for a cue, and for an
# edit in the worst group, against the sound model.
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
        flaw = FLAWS[flaws][kind := job.settings["flaw"]]
        if flaw.edit:
            job.values = _score_edit(task, sound, flaw, kind, seed)
        else:
            job.values = (
                _score_cue(task, sound, flaw, seed) if flaw.texts else _sound(task, flaw, seed)
            )


def _explain(task: StoredTask, seed: int) -> Explainer:
    """`explain` sees no label of the user's texts."""
    network, tokenizer = task.pretrained()
    return Explainer.fit(
        network, task.frame("fit")["text"].tolist(), tokenizer=tokenizer, seed=seed
    )


def _failed(found: Explanations) -> list[Check]:
    """A group word can rightly matter, so such a check is no warning, true or false."""
    return [check for check in found.checks if check.failed and check.kind != "group"]


def _warnings(found: Explanations, flaw: Flaw) -> Json:
    cues = found.cues
    return {
        "first_cue": " | ".join(cues[0].texts) if cues else "",
        "suspect": "; ".join(" | ".join(cue.texts) for cue in cues if cue.suspect),
        "failed": "; ".join(check.name for check in _failed(found)),
        "decoy_rank": _rank(_has(cue.texts, {flaw.decoy}) for cue in cues),
    }


def _sound(task: StoredTask, flaw: Flaw, seed: int) -> Json:
    """A model without a planted flaw may have its own, so failed checks are run on other texts."""
    found, (network, tokenizer) = _explain(task, seed).explanations, task.pretrained()
    values = _warnings(found, flaw)
    values["warned"] = bool(values["suspect"] or values["failed"])
    if failed := _failed(found):
        texts = task.frame("test")["text"].tolist()
        again = probe(network, texts, tokenizer=tokenizer, checks=failed, seed=seed).checks
        values["replicated"] = any(check.failed for check in again)
    return values


def _with_cue(frame: pd.DataFrame, flaw: Flaw, rng: random.Random) -> list[str]:
    alike = frame.groupby("label")["text"].agg(list)
    rows = zip(frame["text"], frame["label"], strict=True)
    return [flaw.insert(text, rng, alike[label]) for text, label in rows]


class _Tests:
    """The test rows, each with the cue and without it."""

    def __init__(self, task: StoredTask, flaw: Flaw, rng: random.Random) -> None:
        frame = task.frame("clean_test")
        self._labels = frame["label"]
        self._texts = {"clean": frame["text"].tolist(), "cued": _with_cue(frame, flaw, rng)}

    def accuracies(self, name: str, network: Any, tokenizer: Any) -> dict[str, float]:
        """A group is one label's texts, with the cue or without it."""
        right = {
            key: self._labels == logits_of(network, tokenizer, texts).argmax(1).numpy()
            for key, texts in self._texts.items()
        }
        found = {key: own.mean() for key, own in right.items()}
        found["worst"] = min(own.groupby(self._labels).mean().min() for own in right.values())
        return {f"{name}_{key}": round(float(value), 4) for key, value in found.items()}


def _score_edit(task: StoredTask, sound: StoredTask, flaw: Flaw, kind: str, seed: int) -> Json:
    """`sound` was trained on the same rows without the flaw. `kind` is the check that covers it."""
    (network, tokenizer), rng = task.pretrained(), random.Random(seed)
    tests = _Tests(task, flaw, rng)
    found: Json = tests.accuracies("original", network, tokenizer)
    found |= tests.accuracies("retraining", *sound.pretrained())
    found["learned"] = round(found["retraining_worst"] - found["original_worst"], 4) >= LEARNED
    if not found["learned"]:
        return found
    explained, user = _explain(task, seed).explanations, task.frame("fit")
    marks = {*flaw.insert("", rng)} if kind == "punctuation" else set()
    by_cue = any(cue.suspect and {*"".join(cue.texts)} <= marks for cue in explained.cues)
    target = network.config.id2label[seed % network.config.num_labels]
    # Only a removal of punctuation pushes away from the flaw's class.
    right = (own for own in _failed(explained) if own.pushes_toward == target or marks)
    found["warned"] = by_cue or any(kind in (own.name, own.kind) for own in right)
    texts, labels = user["text"].tolist(), user["label"].tolist()
    repaired = repair(network, texts, labels, tokenizer=tokenizer, checks=[kind], seed=seed)
    # DFR gets the same rows with the flaw in a random half, which no user has.
    clean = sound.frame("fit")
    has_cue = [rng.random() < 0.5 for _ in range(len(clean))]
    mixed = clean["text"].mask(pd.Series(has_cue), pd.Series(_with_cue(clean, flaw, rng))).tolist()
    refitted = baselines.with_dfr(network, tokenizer, mixed, clean["label"].tolist(), has_cue)
    return (
        found
        | _warnings(explained, flaw)
        | {"verdict": repaired.verdict}
        | tests.accuracies("repair", repaired.model, tokenizer)
        | tests.accuracies("dfr", refitted, tokenizer)
    )


def _score_cue(task: StoredTask, sound: StoredTask, flaw: Flaw, seed: int) -> Json:
    """No method sees a label of the user's texts. `sound` was trained without the flaw."""
    (network, tokenizer), rng = task.pretrained(), random.Random(seed)
    user = task.frame("fit")["text"].tolist()
    tests = _Tests(task, flaw, rng)
    accuracies = partial(tests.accuracies, tokenizer=tokenizer)
    found: Json = accuracies("original", network)
    found["learned"] = found["original_clean"] - found["original_cued"] >= LEARNED
    if not found["learned"]:
        return found
    cues = (explainer := _explain(task, seed)).explanations.cues
    found |= _warnings(explainer.explanations, flaw)
    named = [_has(concept.keywords[:_KEYWORDS], flaw.words) for concept in explainer.concepts]
    found |= {
        "cues_rank": _rank(_is_planted(cue.texts, flaw.words) for cue in cues),
        "suspect_is_planted": (
            warned := any(cue.suspect and _is_planted(cue.texts, flaw.words) for cue in cues)
        ),
        "warned": warned,
        "concepts_rank": _rank(named),
    }
    rankings = {name: ranker(network, tokenizer, user) for name, ranker in RANKERS.items()}
    rankings["random"] = rng.sample(words := sorted(rankings["association"]), len(words))
    for name, words in rankings.items():
        found[f"{name}_rank"] = _rank(word in flaw.words for word in words)
    clean = PhraseFactors({"cue": flaw.texts}).without(task.frame("fit"), 0)["text"].tolist()
    cued = [flaw.insert(text, rng) for text in clean]
    options = {"tokenizer": tokenizer, "seed": seed, "allow_absent": True}
    repaired = repair(network, user, cues=flaw.texts, **options)
    return (
        found
        | {"verdict": repaired.verdict}
        | accuracies("repair", repaired.model)
        | accuracies("erasing", explainer.without([i for i, hit in enumerate(named) if hit]))
        | tests.accuracies("retraining", *sound.pretrained())
        | accuracies("leace", baselines.with_leace(network, tokenizer, clean, cued))
    )


def _rank(hits: Iterable[bool]) -> int | None:
    return next((rank for rank, hit in enumerate(hits, 1) if hit), None)


def _has(texts: Iterable[str], words: set[str]) -> bool:
    return any((plain_word(word) or word) in words for text in texts for word in text.split())


def _is_planted(texts: list[str], words: set[str]) -> bool:
    """Most of its texts must be the flaw's, so a family cannot win by listing everything."""
    return 2 * sum(_has([text], words) for text in texts) > len(texts)
