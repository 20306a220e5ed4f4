"""The generated data sets as splits, each row with its ground truth."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from toy_data.planted_text import sample_texts
from toy_data.shapes import N_SHAPES, Scenes, label_rules, sample_scenes
from workflow.data.splits import SPLITS, Splits, choose_splits, describe, mean_words, write_splits
from workflow.jobs.job import Job


def store_generated(job: Job) -> None:
    """The job that generates the shapes or the planted text."""
    dataset = job.settings["dataset"]
    splits = generate(dataset, job.settings["seed"])
    write_splits(splits, job.output.data)
    if dataset["source"] == "shapes":
        job.values = describe(splits, N_SHAPES, dataset["size"])
    else:
        job.values = describe(splits, len(dataset["labels"]), mean_words(splits))


def generate(dataset: dict[str, Any], seed: int) -> Splits:
    return {"planted": _planted, "shapes": _shapes}[dataset["source"]](dataset, seed)


def scenes_of(frame: pd.DataFrame) -> Scenes:
    return Scenes(*(np.stack(frame[name].tolist()) for name in ("present", "cell", "colour")))


def _planted(dataset: dict[str, Any], seed: int) -> Splits:
    rows = dataset["rows"]
    # Twice what is needed, so that enough is left when repeated texts are removed.
    count = 2 * sum(rows[split] for split in SPLITS)
    texts = sample_texts(count, dataset["theme"], dataset["p_cor"], seed)
    frame = pd.DataFrame(map(asdict, texts))
    return choose_splits(frame[2 * rows["test"] :], frame[: 2 * rows["test"]], rows)


def _shapes(dataset: dict[str, Any], seed: int) -> Splits:
    sizes = [dataset["rows"][split] for split in SPLITS]
    scenes = sample_scenes(sum(sizes), dataset["p_cor"], seed)
    columns = {**asdict(scenes), "label": label_rules(scenes.present)}
    frame = pd.DataFrame({name: list(values) for name, values in columns.items()})
    return {
        split: frame[end - size : end].reset_index(drop=True)
        for split, size, end in zip(SPLITS, sizes, np.cumsum(sizes), strict=True)
    }
