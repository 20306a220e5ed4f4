"""The job that measures one method's reports on one classifier, as docs/methods.md defines."""

import random
import re
from collections.abc import Callable
from statistics import mean

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from causalconcept.text.matching import Phrase
from workflow.config.fields import Json
from workflow.jobs.job import Job
from workflow.readability.reports import Report, Shown, report_of
from workflow.tasks.flaws import FLAWS, Flaw
from workflow.tasks.stored import StoredTask, stored_tasks
from workflow.tasks.word_scores import logits_of

_TOP_KEYWORDS, _DELETIONS, _TOP_CONCEPTS = 5, 50, 3
_UNIT = re.compile(r"\w+|\S")


def score_method(job: Job) -> None:
    method, flaw = job.settings["method"], job.settings["flaw"]
    flaws = FLAWS["development" if job.settings["development"] else "test"]
    for seed, task in stored_tasks(job):
        found = _flawed(method, task, flaws[flaw], seed) if flaw else _natural(method, task, seed)
        job.values[str(seed)] = found


def _natural(method: str, task: StoredTask, seed: int) -> Json:
    """Fit one half of the texts with two seeds, and the other half with a third."""
    texts, held_out = (_spaced(task, part) for part in ("fit", "test"))
    first, again, other = reports = [
        report_of(method, task, half, held_out, seed + number)
        for number, half in enumerate((texts[::2], texts[::2], texts[1::2]))
    ]
    concepts = [concept for report in reports for concept in report.concepts]
    if not all(report.concepts for report in reports):
        return {"concepts": len(concepts) / len(reports)}

    def outputs(texts: list[str]) -> Tensor:
        return logits_of(*task.pretrained(), texts).softmax(1)

    found = {
        "concepts": len(concepts) / len(reports),
        "distinct": mean(is_distinct(own, report) for report in reports for own in report.concepts),
        "named": mean(is_named(own, held_out) for own in concepts),
        "right": mean(is_right(own, held_out, outputs) for own in concepts),
        "stable_seeds": matches(first, again)[0],
        **dict(zip(("stable_halves", "keyword_overlap"), matches(first, other), strict=True)),
    }
    if first.weak is not None:
        found["same_verdict"] = float(first.weak == again.weak == other.weak)
        found["beats_control"] = mean(bool(own.beats_control) for own in concepts)
    return found


def _spaced(task: StoredTask, part: str) -> list[str]:
    return [" ".join(text.split()) for text in task.frame(part)["text"]]


def _overlap(one: Shown, other: Shown) -> float:
    """The share of the shorter list of keywords that is in both."""
    shorter = min(len(one.keywords), len(other.keywords))
    return len({*one.keywords} & {*other.keywords}) / max(1, shorter)


def is_distinct(concept: Shown, report: Report) -> bool:
    return all(own is concept or _overlap(concept, own) <= 0.5 for own in report.concepts)


def is_named(concept: Shown, texts: list[str]) -> bool:
    """Whether most texts with one of its keywords have the concept, and most of its texts one."""
    phrases = [Phrase(own.strip("… ") or own) for own in concept.keywords]
    rows = [row for row, text in enumerate(texts) if any(own.occurs_in((text,)) for own in phrases)]
    return _coincide(concept, rows)


def _coincide(concept: Shown, rows: list[int]) -> bool:
    return 2 * sum(row in concept.marked for row in rows) > max(len(rows), len(concept.marked))


def is_right(concept: Shown, texts: list[str], outputs: Callable[[list[str]], Tensor]) -> bool:
    """Whether deleting its words lowers the class that it is said to push toward, and that most."""
    pairs = [
        (texts[row], " ".join(word for n, word in enumerate(texts[row].split()) if n not in words))
        for row, words in concept.marked.items()
        if 0 < len(words) < len(texts[row].split())
    ][:_DELETIONS]
    if not pairs:
        return False
    before, after = (outputs(list(side)) for side in zip(*pairs, strict=True))
    lost = (before - after).mean(0)
    return bool(lost.max() > 0) and int(lost.argmax()) == concept.toward


def matches(one: Report, other: Report) -> tuple[float, float]:
    """Return the share of both reports' concepts with a clear match, and the keyword overlap."""

    def dice(*pair: Shown) -> float:
        first, second = ({(row, n) for row in own.marked for n in own.marked[row]} for own in pair)
        same = pair[0].toward == pair[1].toward
        return same * 2 * len(first & second) / max(1, len(first) + len(second))

    scores = np.array([[dice(own, theirs) for theirs in other.concepts] for own in one.concepts])
    rows, columns = linear_sum_assignment(scores, maximize=True)
    overlaps = (
        _overlap(one.concepts[i], other.concepts[j]) for i, j in zip(rows, columns, strict=True)
    )
    return 2 * float((scores[rows, columns] >= 0.5).sum()) / sum(scores.shape), mean(overlaps)


def _flawed(method: str, task: StoredTask, flaw: Flaw, seed: int) -> Json:
    """A flaw is dominant if inserting it flips most of the clean texts of other classes."""
    clean, rng = _spaced(task, "clean_test"), random.Random(seed)
    before, after = (
        logits_of(*task.pretrained(), texts).argmax(1)
        for texts in (clean, [flaw.insert(text, rng) for text in clean])
    )
    target = seed % task.pretrained()[0].config.num_labels
    if (after[before != target] == target).double().mean() <= 0.5:
        return {}
    held_out = _spaced(task, "test")
    concepts = report_of(method, task, _spaced(task, "fit"), held_out, seed).concepts
    own = [is_own(concept, flaw, held_out) for concept in concepts]
    return {"complete": float(any(own[:_TOP_CONCEPTS])), "at_any_rank": float(any(own))}


def is_own(concept: Shown, flaw: Flaw, texts: list[str]) -> bool:
    """Whether most of its first keywords are parts of the flaw, and it is mostly where that is."""
    units, keywords = set(_UNIT.findall(" ".join(flaw.texts))), concept.keywords[:_TOP_KEYWORDS]
    named = 2 * sum(set(_UNIT.findall(own)) - {"…"} <= units for own in keywords) > len(keywords)
    rows = [
        row
        for row, text in enumerate(texts)
        if any(f" {own} " in f" {text} " for own in flaw.texts)
    ]
    return named and _coincide(concept, rows)
