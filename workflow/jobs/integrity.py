"""Noticing that a file in work/ has been cut short since its job wrote it."""

import json
from collections.abc import Iterable
from pathlib import Path

from causalconcept.errors import InputError
from causalconcept.writing.files import write_text


def seal(outputs: Iterable[Path]) -> None:
    for output in outputs:
        if "work" in output.parts:
            files = filter(Path.is_file, (output, *output.rglob("*")))
            write_text(
                _sizes_of(output), json.dumps({str(file): file.stat().st_size for file in files})
            )


def check(inputs: Iterable[Path]) -> None:
    for path in inputs:
        try:
            sizes = json.loads(_sizes_of(path).read_text())
        except (FileNotFoundError, ValueError):
            continue
        for name, size in sizes.items():
            if not Path(name).is_file() or Path(name).stat().st_size != size:
                raise InputError(f"{name} is missing or damaged; delete {path} and run again.")


def _sizes_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.sizes")
