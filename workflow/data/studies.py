"""A study: texts with marked words, whether from Yelp-HAT, the questionnaire or planting."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from causalconcept.measures.rationales import Rationale, kappa, match_scores
from causalconcept.writing.files import write_text


def write_study(rationales: list[Rationale], path: str) -> dict[str, Any]:
    """Returns the values for the study's record, which holds none of its texts."""
    stored = json.dumps([asdict(rationale) for rationale in rationales])
    write_text(path, stored)
    lit = [[1.0] * len(rationale.text.split()) for rationale in rationales]
    return {
        "texts": len(rationales),
        "fingerprint": hashlib.sha256(stored.encode()).hexdigest()[:16],
        "kappa": kappa(rationales),
        "every_word": match_scores(rationales, lit),
    }


def read_study(path: str) -> list[Rationale]:
    return [Rationale(**rationale) for rationale in json.loads(Path(path).read_text())]


def shortest(path: str, count: int) -> list[Rationale]:
    """Return a study's shortest texts, as a black box needs more queries for each further word."""
    return sorted(read_study(path), key=lambda rationale: len(rationale.text.split()))[:count]
