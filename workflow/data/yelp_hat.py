"""Yelp-HAT (Sen et al., 2020): reviews in which crowd workers marked the reason for a label."""

import re
from collections.abc import Sequence
from functools import partial

import pandas as pd

from causalconcept.errors import InputError
from causalconcept.measures.rationales import Rationale
from workflow.data.downloads import fetch
from workflow.data.splits import text_hash

_SPAN = re.compile(r"<span([^>]*)>(.*?)</span>", re.DOTALL)
_ANSWERS = {"no": 0, "yes": 1}
_RAW_COLUMNS = ["Input.label", "Input.text", "Answer.Q1Answer", "Answer.html_output"]
_COLUMNS = ["text", "label", "selected", "annotator_label"]


def download(urls: Sequence[str]) -> pd.DataFrame:
    """The release's CSV files as one row for each text and annotator."""
    read = partial(
        pd.read_csv, usecols=_RAW_COLUMNS, keep_default_na=False, encoding_errors="replace"
    )
    parts = [fetch(url, "Yelp-HAT", read)[_RAW_COLUMNS] for url in urls]
    rows = []
    for label, text, answer, markup in pd.concat(parts).itertuples(index=False):
        spans = [attributes for attributes, word in _SPAN.findall(markup) if word.strip()]
        selected = [index for index, attributes in enumerate(spans) if "active" in attributes]
        # Where the spans do not line up with the words, the marks cannot be placed.
        if selected and len(spans) == len(text.split()):
            rows.append((text, int(label), selected, _ANSWERS.get(answer, -1)))
    return pd.DataFrame(rows, columns=_COLUMNS)


def choose_reviews(file: str, count: int, max_words: int) -> list[Rationale]:
    """Reviews that two or more people marked for their true label, in the order of their hash."""
    try:
        marks = pd.read_parquet(file, columns=_COLUMNS)
    except ValueError as error:
        raise InputError(
            f"{file} is not a Parquet file with the columns {', '.join(_COLUMNS)}; replace it."
        ) from error
    # A selection supports its annotator's own answer, so other answers mark other words.
    agreeing = marks[marks["annotator_label"] == marks["label"]]
    reviews = []
    for text, group in agreeing.groupby("text")["selected"]:
        length, selections = (
            len(str(text).split()),
            sorted(sorted(map(int, marked)) for marked in group),
        )
        if any(not marked or marked[0] < 0 or marked[-1] >= length for marked in selections):
            raise InputError(
                f"{file} marks no word, or one that is not there, in '{str(text)[:40]}…'; "
                "`selected` must hold indices into the text's words."
            )
        if len(selections) > 1 and length <= max_words:
            reviews.append(Rationale(str(text), selections))
    if len(reviews) < count:
        raise InputError(
            f"{file} has {len(reviews)} usable reviews, not {count}; lower rationales.texts or "
            "raise rationales.max_words."
        )
    return sorted(reviews, key=lambda review: text_hash(review.text))[:count]
