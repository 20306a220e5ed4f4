"""The stage's data sets as `source` and `target` texts, with gold links where they have them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from causalconcept.errors import InputError
from causalconcept.socrat.tokens import tokenize
from toy_data import sequences
from workflow.data.splits import Splits, text_hash, write_splits
from workflow.jobs.job import Job

# For each data set, its columns in `data_dir` and what they become.
COLUMNS = {
    "nettalk": {"word": "source", "phonemes": "target", "alignment": "sure"},
    "tatoeba": {"en": "source", "fr": "target"},
    "hansards": {"en": "source", "fr": "target", "sure": "sure", "possible": "possible"},
    "dailydialog": {"prompt": "source", "reply": "target", "dialogue_id": "group"},
}


def store_sequences(job: Job) -> None:
    settings = job.settings
    splits = load(settings["name"], settings["data"], job.input.files, settings["seed"])
    write_splits(splits, job.output.data)
    job.values = {f"{name}_rows": len(frame) for name, frame in splits.items()}


def load(name: str, settings: dict[str, Any], files: Sequence[str], seed: int) -> Splits:
    """Without a file, a generated set stands in."""
    frame = (
        _read(name, files[0]) if files else sequences.generate(name, settings["generated"], seed)
    )
    if "sure" in frame and "possible" not in frame:
        frame["possible"] = frame["sure"]
    frame = frame[(frame["source"].str.strip() != "") & (frame["target"].str.strip() != "")]
    lengths = frame["source"].map(lambda text: len(tokenize(text)))
    frame = frame[lengths.between(settings["min_tokens"], settings["max_tokens"])]
    frame = frame.drop_duplicates(["source", "target"])
    return _split(name, frame, settings["rows"])


def _read(name: str, file: str) -> pd.DataFrame:
    columns = COLUMNS[name]
    try:
        frame = pd.read_parquet(file, columns=list(columns)).rename(columns=columns).dropna()
        if name == "nettalk":
            frame["target"] = frame["target"].map("".join)
        texts = frame[["source", "target"]].map(str.strip)
        if name == "dailydialog":
            frame[["source", "target"]] = texts.map(lambda text: text.replace(" ’ ", "'"))
        for column in {"sure", "possible"} & set(frame):
            frame[column] = [[[int(i), int(j)] for i, j in links] for links in frame[column]]
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{file} is not a Parquet file with the columns {', '.join(columns)} as "
            "docs/benchmark.md describes them; replace it."
        ) from error
    return frame


def _split(name: str, frame: pd.DataFrame, rows: dict[str, int | None]) -> Splits:
    """Pairs with one source, or from one dialogue, stay together. Held-out sources are distinct."""
    groups = frame.pop("group").astype(str) if "group" in frame else frame["source"]
    frame = frame.assign(group=groups.map(text_hash)).sort_values(["group", "source", "target"])
    splits = {}
    for split in ("test", "validation"):
        splits[split] = frame.drop_duplicates("source").iloc[: rows[split]]
        frame = frame[~frame["group"].isin(splits[split]["group"])]
    splits["train"] = frame.iloc[: rows["train"]]
    if any(len(splits[split]) < (1 if count is None else count) for split, count in rows.items()):
        raise InputError(f"{name} has too few usable rows; lower socrat.data.{name}.rows.")
    return {key: part.drop(columns="group").reset_index(drop=True) for key, part in splits.items()}
