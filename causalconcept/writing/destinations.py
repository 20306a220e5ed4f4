"""Making sure that a new model never takes the place of one that this package did not write."""

from pathlib import Path

from causalconcept.errors import InputError

MODEL_FOLDER = "model"


def check_model_destination(out: Path, original: str) -> None:
    """`original` is the hub id or folder of the model that the new one was made from."""
    target, source = (out / MODEL_FOLDER).resolve(), Path(original).resolve()
    if source.is_dir() and source.is_relative_to(target):
        raise InputError(f"{out / MODEL_FOLDER} holds the original model; choose another --out.")
    is_free = not target.exists() or (target.is_dir() and not any(target.iterdir()))
    if not (is_free or (target.is_dir() and (out / "repair.json").is_file())):
        raise InputError(
            f"{out / MODEL_FOLDER} exists, and is no earlier repair; choose another --out."
        )
