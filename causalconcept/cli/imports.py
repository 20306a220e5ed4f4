"""Importing what a user names as `file.py:name` or `module:name`."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from causalconcept.errors import InputError, first_line

_MODEL_FOLDERS: dict[str, Path] = {}


def locate(source: str) -> tuple[Path, str]:
    """Return the folder to import a file or module from, and the module's name."""
    if not source.endswith(".py"):
        return Path.cwd(), source
    if not (file := Path(source).resolve()).is_file():
        raise InputError(f"There is no file {source}; check the path.")
    if not file.stem.isidentifier():
        raise InputError(f"Python cannot import {file.name}; name it with letters, digits and _.")
    return file.parent, file.stem


def import_source(source: str) -> ModuleType:
    """Import a file or a module, without letting it take the place of an installed one."""
    folder, module = locate(source)
    sys.path.append(str(folder))
    try:
        loaded = import_module(module)
    except Exception as error:  # it is the user's code
        raise InputError(
            f"Importing {source} fails with {type(error).__name__}: {first_line(error)}."
        ) from error
    file = Path(getattr(loaded, "__file__", None) or "").resolve()
    if source.endswith(".py") and file != Path(source).resolve():
        raise InputError(f"Another module is called '{module}' too; rename {source}.")
    return loaded


def model_of(argument: str) -> Any:
    """Return the object that a MODEL argument names, or a hub id or folder as it is."""
    source, _, name = argument.rpartition(":")
    if not (source and name.isidentifier()) or Path(argument).exists():
        return argument
    # Two versions of a model may have files of the same name.
    folder, stem = locate(source)
    if (earlier := _MODEL_FOLDERS.get(stem, folder)) != folder:
        sys.modules.pop(stem, None)
        sys.path[:] = [entry for entry in sys.path if entry != str(earlier)]
    module = import_source(source)
    if source.endswith(".py"):
        _MODEL_FOLDERS[stem] = folder
    if not hasattr(module, name):
        raise InputError(f"{source} has nothing called {name}; name a function or a pipeline.")
    return getattr(module, name)
