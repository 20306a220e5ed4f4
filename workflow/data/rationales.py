"""Texts with marked words, from Yelp-HAT, the questionnaire or planting, and the jobs for each."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from causalconcept.measures.rationales import Rationale, kappa, match_scores
from causalconcept.writing.files import write_text
from workflow.data.questionnaire import read_answers
from workflow.data.splits import read_split
from workflow.data.yelp_hat import choose_reviews
from workflow.jobs.job import Job


def from_yelp_hat(job: Job) -> None:
    _store(job, choose_reviews(job.input.marks, job.settings["texts"], job.settings["max_words"]))


def from_planted_words(job: Job) -> None:
    rows = read_split(job.input.data, "test", job.settings["texts"])
    pairs = zip(rows["text"], rows["topic_positions"], strict=True)
    _store(job, [Rationale(text, [positions.tolist()]) for text, positions in pairs])


def from_answers(job: Job) -> None:
    texts = read_split(job.input.data, "test", job.settings["texts"])["text"].tolist()
    _store(job, read_answers(job.input.answers, texts))


def read_rationales(path: str) -> list[Rationale]:
    return [Rationale(**rationale) for rationale in json.loads(Path(path).read_text())]


def shortest(path: str, count: int) -> list[Rationale]:
    """Return the shortest texts, as a black box needs more queries for each further word."""
    return sorted(read_rationales(path), key=lambda marked: len(marked.text.split()))[:count]


def _store(job: Job, rationales: list[Rationale]) -> None:
    """The record gets none of the texts."""
    stored = json.dumps([asdict(rationale) for rationale in rationales])
    write_text(job.output.rationales, stored)
    lit = [[1.0] * len(rationale.text.split()) for rationale in rationales]
    job.values = {
        "texts": len(rationales),
        "fingerprint": hashlib.sha256(stored.encode()).hexdigest()[:16],
        "kappa": kappa(rationales),
        "every_word": match_scores(rationales, lit),
    }
