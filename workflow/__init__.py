"""The benchmark: four studies over shared parts. docs/architecture.md has the layout."""

from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RESULTS = Path("results")
PUBLISHED = RESULTS / "published"


def import_name(path: str) -> Any:
    """Return `module.name`. Unlike `pkgutil.resolve_name`, it does not hide an `ImportError`."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)
