"""Checking a download's rows against those of the copies that the published results come from.

Those copies were converted apart from the downloads, and AG News's training rows are a subset. So a
download is refused only if it lacks many of a sample of the copy's texts. Any lesser difference
is a warning.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from causalconcept.errors import InputError
from causalconcept.runtime.progress import logger

RECORDED = Path(__file__).with_suffix(".json")
SAMPLE = 40
LEAST_SHARE_FOUND = 0.75
# The columns with texts, and the others that are compared.
COLUMNS = {
    "corpus": (["text"], ["label"]),
    "yelp_hat": (["text"], ["label", "selected", "annotator_label"]),
    "cebab": (["description"], ["original_id", "is_original", "review_majority"]),
    "toxicity": (["text"], ["label"]),
    "hatecheck": (["text"], ["hateful", "functionality"]),
    "nettalk": (["word"], ["phonemes", "alignment"]),
    "tatoeba": (["en", "fr"], []),
    "hansards": (["en", "fr"], ["sure", "possible"]),
    "dailydialog": (["prompt", "reply"], []),
}


def hub_sources(hub_id: str, revision: str | None, split: str) -> list[str]:
    return [f"{hub_id}@{revision}/{split}"]


def fingerprint(frame: pd.DataFrame, kind: str) -> dict[str, Any]:
    """The same whatever the rows' order and repeats, and the texts' case, spaces and marks."""
    texts, rows = _hashes(frame, kind)
    sample = " ".join(sorted(texts)[:SAMPLE])
    return {"rows": len(rows), "digest": _hash("".join(sorted(rows))), "sample": sample}


def check_download(sources: Sequence[str], frame: pd.DataFrame) -> None:
    """Sources that have no fingerprint, such as a user's own, pass."""
    for name, entry in json.loads(RECORDED.read_text()).items():
        if entry["sources"] == list(sources):
            _check(f"The download of {name}", frame, entry["kind"], entry)


def _check(what: str, frame: pd.DataFrame, kind: str, recorded: dict[str, Any]) -> None:
    (texts, rows), sample = _hashes(frame, kind), recorded["sample"].split()
    if (found := len(texts.intersection(sample))) < LEAST_SHARE_FOUND * len(sample):
        raise InputError(
            f"{what} has only {found} of {len(sample)} texts that it is known to hold, so it is "
            "other data or cut short; try again, or pass --config data_dir=DIR."
        )
    # A subset has no digest, as the download rightly has more.
    if recorded["digest"] not in (None, _hash("".join(sorted(rows)))):
        logger.warning(
            "Warning: %s is not quite the copy behind the published results (%d distinct rows, "
            "against %d), so values may differ.",
            what,
            len(rows),
            recorded["rows"],
        )


def _hashes(frame: pd.DataFrame, kind: str) -> tuple[set[str], set[str]]:
    """Of the texts, and of the rows."""
    with_text, others = COLUMNS[kind]
    if kind == "yelp_hat":
        # No review with one annotation is used, and the copy leaves them out.
        frame = frame[frame["text"].duplicated(keep=False)]
    # Only ASCII counts, as a copy may have been decoded in another way.
    texts = frame[with_text].map(lambda text: re.sub(r"[^a-z0-9]+", "", str(text).lower()))
    # JSON makes lists and arrays alike.
    rows = json.loads(pd.concat([texts, frame[others]], axis=1).to_json(orient="values"))
    return set(map(_hash, texts.to_numpy().flat)), {_hash(json.dumps(row)) for row in rows}


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
