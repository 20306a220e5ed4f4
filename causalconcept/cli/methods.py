"""Loading a user's concept method from `file.py:Class` or `module:Class`."""

import re
import sys
import sysconfig
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from causalconcept.concepts.contract import ConceptMethod
from causalconcept.errors import InputError, first_line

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
    folder, module = _locate(source)
    before = set(sys.modules)
    sys.path.append(str(folder))
    try:
        loaded = import_module(module)
    except Exception as error:  # it is the user's code
        raise InputError(
            f"Importing {source} fails with {type(error).__name__}: {first_line(error)}."
        ) from error
    file = Path(getattr(loaded, "__file__", None) or "").resolve()
    if source.endswith(".py") and file != Path(source).resolve():
        raise InputError(f"An installed module is called '{module}' too; rename {source}.")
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


def _locate(source: str) -> tuple[Path, str]:
    """Return the folder to import from, and the module's name."""
    folder, module = Path.cwd(), source
    if source.endswith(".py"):
        if not (file := Path(source).resolve()).is_file():
            raise InputError(f"There is no file {source}; check the path.")
        if not file.stem.isidentifier():
            raise InputError(
                f"Python cannot import {file.name}; name it with letters, digits and _."
            )
        folder, module = file.parent, file.stem
    elif module.startswith("causalconcept."):
        return folder, module
    if (top := module.partition(".")[0]) in _RESERVED:
        raise InputError(
            f"The benchmark has its own module called '{top}'; give the method as FILE.py:Class, "
            "in a file of another name."
        )
    return folder, module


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
