"""Overwrite protection: a run may replace only unmodified files that an earlier run wrote."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from causalconcept.errors import InputError

# The SHA-256 of each file that this package wrote into the folder.
MANIFEST = ".causalconcept.json"
MODEL_FOLDER, REJECTED_FOLDER = "model", "rejected-model"
# The files and folders that each command may replace.
EXPLAIN = (
    *("report.html", "cues.json", "concepts.json", "explanations.jsonl"),
    *("explainer/explainer.json", "explainer/tensors.safetensors"),
)
PROBE = ("probe.html", "probe.json")
COMPARE = ("compare.html", "compare.json")
REPAIR = ("repair.html", "repair.json", MODEL_FOLDER, REJECTED_FOLDER)
SOCRAT = ("explanation.json", "heatmap.png", "heatmap.svg", "chunks.png", "chunks.svg")
_FOREIGN = "is not on record as part of an earlier result"


def read_manifest(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file that earlier runs wrote in `folder`, by relative path."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged; choose another folder.") from error


def digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def files_in(folder: Path, outputs: Iterable[str]) -> Iterator[str]:
    """Yield the relative paths of the files and links at or under `outputs`."""
    for output in map(folder.joinpath, outputs):
        for path in sorted(output.rglob("*")) if _is_folder(output) else [output]:
            if os.path.lexists(path) and not _is_folder(path):
                yield path.relative_to(folder).as_posix()


def check_replaceable(folder: Path, outputs: Iterable[str], new: Mapping[str, str] = {}) -> None:
    """Refuse to overwrite a file that matches neither the manifest nor its digest in `new`."""
    written = read_manifest(folder)
    for output in outputs:
        for name in files_in(folder, [output]):
            file = folder / name
            known = {written.get(name), new.get(name)} - {None}
            if not (known and _is_file(file) and digest(file) in known):
                cause = "has changed since it was written" if name in written else _FOREIGN
                raise _refusal(file, cause)
        path, parent = folder / output, (folder / output).parent
        if Path(output).suffix and path.is_dir():
            raise _refusal(path, _FOREIGN)
        if parent != folder and os.path.lexists(parent) and not _is_folder(parent):
            raise _refusal(parent, _FOREIGN)


def check_inputs_kept(folder: Path, outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Refuse outputs that would overwrite an input of the run.

    Args:
        folder: The output folder.
        outputs: The files and subfolders that will be written in it.
        inputs: Paths or hub ids. A PEFT adapter's base model counts as an input too.
    """
    paths = [Path(name) for name in inputs]
    for path in paths.copy():
        with suppress(OSError, ValueError, KeyError, TypeError):  # it is no adapter
            config = json.loads((path / "adapter_config.json").read_bytes())
            paths.append(Path(config["base_model_name_or_path"]))
    for output in map(folder.joinpath, outputs):
        if any(
            os.path.lexists(path) and path.resolve().is_relative_to(output.resolve())
            for path in paths
        ):
            raise InputError(f"{output} holds an input of this run; choose another --out.")


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(f"{path} {cause}, and would be lost; move it, or choose another --out.")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
