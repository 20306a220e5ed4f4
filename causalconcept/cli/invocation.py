"""Repeating a command's arguments in the commands that its report suggests."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from causalconcept.reading.options import ReadOptions
from causalconcept.report.commands import Invocation, option

MODEL_OPTIONS = (
    *("prompt", "label_words", "label_names", "multi_label", "max_length", "device"),
    "trust_remote_code",
)
_DATA_OPTIONS = (*(field.name for field in fields(ReadOptions)), "label_map", "max_rows")


def invocation_of(arguments: Namespace) -> Invocation:
    """Keep what decides how the model and the data are read."""
    options = [
        word for name in (*_DATA_OPTIONS, *MODEL_OPTIONS) for word in _words(name, arguments)
    ]
    options += ["--seed", str(arguments.seed)] * bool(arguments.seed)
    paths = map(_shortened, (arguments.model or "MODEL", arguments.data, arguments.out))
    model, data, out = paths
    limits = [*_words("max_flips", arguments), *_words("allow_absent", arguments)]
    only_for = {"repair": limits, "probe": [*limits, *_words("max_queries", arguments)]}
    return Invocation(model, data, out, tuple(options), only_for)


def _words(name: str, arguments: Namespace) -> Iterator[str]:
    flag, value = f"--{name.replace('_', '-')}", getattr(arguments, name, None)
    if name == "multiline" and value is False:
        yield "--no-multiline"
    elif isinstance(value, bool) or value is None:
        yield from [flag] * bool(value)
    elif name == "sheet":
        yield from (word for sheet in value for word in option(flag, sheet))
    elif isinstance(value, dict):
        yield from option(flag, ",".join(map("=".join, value.items())))
    elif isinstance(value, list | tuple):
        yield from option(flag, ",".join(value))
    else:
        named = {"\t": "tab", "": "none"} if name == "delimiter" else {}
        yield from option(flag, named.get(value, str(value)))


def _shortened(name: str) -> str:
    """A report may be shared, so a path within the current folder does not show where that is."""
    path = Path(name)
    inside = path.is_absolute() and path.is_relative_to(Path.cwd())
    name = str(path.relative_to(Path.cwd())) if inside else name
    return f"./{name}" if name.startswith("-") else name
