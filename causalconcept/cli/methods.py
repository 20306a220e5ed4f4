"""Loading a user's concept method from `file.py:Class` or `module:Class`."""

import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalconcept.cli.imports import import_source, locate
from causalconcept.concepts.contract import ConceptMethod
from causalconcept.errors import InputError

# The benchmark's jobs import these, so a user's module cannot have their names.
_RESERVED = ("baselines", "causalconcept", "toy_data", "workflow")


@dataclass(frozen=True)
class LoadedMethod:
    kind: type[ConceptMethod]
    entry: dict[str, Any]  # what the workflow needs to import it and to track its source files


def load_method(spec: str) -> LoadedMethod:
    """Import a user's `ConceptMethod` subclass.

    Args:
        spec: `FILE.py:Class` or `MODULE:Class`.
    """
    source, _, name = spec.rpartition(":")
    if not (source and name.isidentifier()):
        raise InputError(f"'{spec}' is not FILE.py:Class or MODULE:Class; name the method's class.")
    folder, module = locate(source)
    top = module.partition(".")[0]
    if top in _RESERVED and not module.startswith("causalconcept."):
        raise InputError(
            f"The benchmark has its own module called '{top}'; give the method as FILE.py:Class, "
            "in a file of another name."
        )
    before = set(sys.modules)
    file = Path(getattr(loaded := import_source(source), "__file__", None) or "").resolve()
    kind = getattr(loaded, name, None)
    if not (isinstance(kind, type) and issubclass(kind, ConceptMethod)):
        own = [key for key, value in vars(loaded).items() if _is_own_method(value, module)]
        advice = f"try {' or '.join(own)}" if own else "write one"
        raise InputError(f"{source} has no subclass of ConceptMethod called {name}; {advice}.")
    entry = {
        "key": f"own_{re.sub(r'[^a-z0-9]+', '_', name.lower())}",
        "folder": str(folder),
        "module": module,
        "name": name,
        "files": sorted({str(file), *_own_files(set(sys.modules) - before)}),
    }
    return LoadedMethod(kind, entry)


def _is_own_method(value: Any, module: str) -> bool:
    is_method = isinstance(value, type) and issubclass(value, ConceptMethod)
    return is_method and value.__module__ == module


def _own_files(modules: set[str]) -> list[str]:
    """Return the files of those `modules` that are outside the stdlib and site-packages."""
    installed = [
        Path(sysconfig.get_path(key)).resolve() for key in ("stdlib", "purelib", "platlib")
    ]
    files = (vars(sys.modules[name]).get("__file__") for name in modules)
    return [
        str(path)
        for path in (Path(file).resolve() for file in files if isinstance(file, str))
        if path.is_file() and not any(map(path.is_relative_to, installed))
    ]
