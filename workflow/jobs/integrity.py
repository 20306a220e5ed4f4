"""A manifest beside each output in work/: the job that wrote it, and the sizes of its files."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError
from causalconcept.writing.files import write_text
from workflow.jobs.records import read_record


def seal(outputs: Iterable[Path], job: str, started: str) -> None:
    """Write the manifests of a job's outputs."""
    for output in outputs:
        if "work" in output.parts:
            files = filter(Path.is_file, (output, *output.rglob("*")))
            sizes = {str(file): file.stat().st_size for file in files}
            write_text(_file(output), json.dumps({"job": job, "started": started, "sizes": sizes}))


def check(inputs: Iterable[Path]) -> None:
    """Raise `InputError` if an input has been truncated or has lost a file."""
    for path in inputs:
        for name, size in _manifest(path).get("sizes", {}).items():
            if not Path(name).is_file() or Path(name).stat().st_size != size:
                raise InputError(f"{name} is missing or damaged; delete {path} and run again.")


def producers(inputs: Iterable[Path], records: Path) -> dict[str, str]:
    """Return the jobs that wrote these inputs, each with the time at which it started."""
    found = (read_record(p) if p.parent == records else _manifest(p) for p in inputs)
    return {made["job"]: made["started"] for made in found if made}


def _manifest(path: Path) -> dict[str, Any]:
    try:
        return json.loads(_file(path).read_text())
    except (FileNotFoundError, ValueError):
        return {}


def _file(path: Path) -> Path:
    return path.with_name(f".{path.name}.manifest")
