"""The job that trains or fetches a black box or a perturbation model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import transformers

from causalconcept.errors import InputError
from causalconcept.runtime.checkpoints import Checkpoint
from causalconcept.socrat.tokens import align_texts, edit_distance
from causalconcept.socrat.vae import SentenceVae, train_vae
from causalconcept.writing.files import atomic
from workflow.classifiers.loading import hardware_of
from workflow.data.splits import read_split
from workflow.jobs.checkpointing import checkpoint_of
from workflow.jobs.job import Job
from workflow.socrat import tiny_models
from workflow.socrat.recurrent import Recurrent
from workflow.socrat.register import planted

_CHECKED_ROWS = 200


def store_model(job: Job) -> None:
    with atomic(job.output.model) as draft:
        draft.mkdir()
        device = hardware_of(job).device
        job.values = _make(job.settings, job.input.get("data"), draft, device, checkpoint_of(job))


def _make(
    settings: dict[str, Any], data: str | None, folder: Path, device: str, checkpoint: Checkpoint
) -> dict[str, Any]:
    """Returns how well it does on validation rows, if it was trained to be explained."""
    name, model, seed = settings["name"], settings["model"], settings["seed"]
    if data is None:
        _fetch(name, model["checkpoint"], model["revision"], folder)
        return {}
    train, validation = read_split(data, "train"), read_split(data, "validation", _CHECKED_ROWS)
    sources = list(train["source"])
    if word := settings["bias_word"]:
        sources = planted(train, word, biased=name == "biased_translator")
    if name == "vae":
        texts, sizes = list(dict.fromkeys(sources)), (model["width"], model["vocabulary"])
        vae = train_vae(
            texts, model["steps"], *sizes, device, seed, checkpoint, model["word_dropout"]
        )
        SentenceVae(*vae).save(folder)
    elif "architecture" in model:
        create = tiny_models.tiny_masked if name == "masked_lm" else tiny_models.tiny_t5
        for part in create(train, model, seed):
            part.save_pretrained(folder)
    else:
        trained = Recurrent.train(
            sources, list(train["target"]), settings["unit"], model, device, seed, checkpoint
        )
        trained.save(folder)
        return {"train_rows": len(train), **_quality(trained, validation)}
    return {"train_rows": len(train)}


def _quality(model: Recurrent, rows: pd.DataFrame) -> dict[str, float]:
    pairs, unit = (
        list(zip(rows["target"], model(list(rows["source"])), strict=True)),
        model.source.unit,
    )
    return {
        "exact": float(np.mean([edit_distance(*pair, unit) == 0 for pair in pairs])),
        "recall": float(np.concatenate([align_texts(*pair, unit) >= 0 for pair in pairs]).mean()),
    }


def _fetch(name: str, checkpoint: str, revision: str, folder: Path) -> None:
    masked = name == "masked_lm"
    loader: Any = (
        transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForSeq2SeqLM
    )
    try:
        parts = [
            kind.from_pretrained(checkpoint, revision=revision)
            for kind in (loader, transformers.AutoTokenizer)
        ]
    except OSError as error:
        raise InputError(
            f"The checkpoint {checkpoint} could not be loaded at revision {revision}; check its "
            "name and the connection to the Hugging Face hub."
        ) from error
    for part in parts:
        part.save_pretrained(folder)
