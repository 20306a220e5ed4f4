"""Making sure that a new model never takes the place of one that this package did not write."""

import json
from contextlib import suppress
from pathlib import Path

from causalconcept.errors import InputError

MODEL_FOLDER = "model"


def check_model_destination(out: Path, original: str) -> None:
    """`original` is the hub id or folder of the model that the new one was made from."""
    target, sources = (out / MODEL_FOLDER).resolve(), [Path(original)]
    if (adapter := Path(original, "adapter_config.json")).is_file():
        with suppress(ValueError, KeyError, TypeError):  # loading it says what is wrong
            sources.append(Path(json.loads(adapter.read_bytes())["base_model_name_or_path"]))
    if any(source.is_dir() and source.resolve().is_relative_to(target) for source in sources):
        raise InputError(f"{out / MODEL_FOLDER} holds the original model; choose another --out.")
    is_free = not target.exists() or (target.is_dir() and not any(target.iterdir()))
    if not (is_free or (target.is_dir() and (out / "repair.json").is_file())):
        raise InputError(
            f"{out / MODEL_FOLDER} exists, and is no earlier repair; choose another --out."
        )
